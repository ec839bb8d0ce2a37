"""A result as text, as one row and as a tidy table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsleep.game.parameters import Player
from jaxsleep.simulation.best_loss import comparator_for
from jaxsleep.simulation.estimates import Estimate, estimate, ratio_of_means

if TYPE_CHECKING:
    import pandas as pd

    from jaxsleep.simulation.result import Result


def measures(result: "Result") -> dict[str, Estimate]:
    best = result.best_loss()
    return {
        "loss": estimate(result.total_loss),
        "best_loss": best.mean(),
        "regret": result.regret().mean(),
        "ratio": ratio_of_means(result.total_loss, best),
    }


def text(result: "Result") -> str:
    means, against = measures(result), comparator_for(result.adversary.game, None)
    lines = {
        "loss L": means["loss"],
        f"best {against} L*": means["best_loss"],
        "regret L - L*": means["regret"],
        "ratio L / L*": means["ratio"],
    }
    rows: dict[str, Any] = {**lines, **_bound_lines(result)}
    seeds = f"means of {len(result.seeds):,} seeds ± 95% margins" if len(result.seeds) > 1 else "one seed"
    inexact = [] if result.best_loss().exact else ["L* is proved only within the limits shown."]
    head = [f"{result.learner} against {result.adversary}", f"{result.rounds:,} rounds, {seeds}"]
    return "\n".join([*head, *(f"  {name:<17}{value}" for name, value in rows.items()), *inexact])


def _bound_lines(result: "Result") -> dict[str, Any]:
    if (bound := result.bound()) is None:
        needs = [f"{each.source} needs {' and '.join(each.unmet)}" for each in result.guarantees()]
        return {"bound on L": f"none: {'; '.join(needs) or 'this learner states no guarantee'}"}
    theorem = bound.guarantee
    against = comparator_for(result.adversary.game, theorem.against)
    versus = "" if against == comparator_for(result.adversary.game, None) else f" of the best {against}"
    formula = f"{theorem.source}: {theorem.alpha:.4g} L*{versus} + {theorem.additive:,.1f}"
    vacuous = "; vacuous, as L ≤ T" if bound.loss >= result.rounds else ""
    lines: dict[str, Any] = {"bound on L": f"{bound.loss:,.1f} ({formula}{vacuous})"}
    if theorem.alpha != 1:
        lines[f"L - {theorem.alpha:.4g} L*"] = result.regret(theorem.alpha, against=against).mean()
    return lines


def row(result: "Result") -> dict[str, Any]:
    means, bound = measures(result), result.bound()
    loss = means.pop("loss")
    if bound is not None:
        means["alpha_regret"] = result.regret(bound.guarantee.alpha, against=bound.guarantee.against).mean()
    means.setdefault("alpha_regret", Estimate(np.nan, np.nan, np.nan))
    return {
        "learner": type(result.learner).__name__,
        "adversary": type(result.adversary).__name__,
        **_columns("learner", result.learner),
        **_columns("adversary", result.adversary),
        "rounds": result.rounds,
        "seeds": len(result.seeds),
        "loss": float(loss.lower),
        "loss_margin": float(loss.margin),
        "against": comparator_for(result.adversary.game, None),
        "exact": result.best_loss().exact,
        **{
            f"{name}_{part}": float(value)
            for name, mean in means.items()
            for part, value in mean._asdict().items()
        },
        "bound": np.nan if bound is None else bound.loss,
        "bound_alpha": np.nan if bound is None else bound.guarantee.alpha,
        "bound_source": None if bound is None else bound.guarantee.source,
    }


def _columns(role: str, player: Player) -> dict[str, Any]:
    return {f"{role}_{name}": value for name, value in player.settings().items()}


def frame(result: "Result", with_regret: bool) -> "pd.DataFrame":
    import pandas as pd

    result._require_one_point()
    seeds, rounds = np.meshgrid(result.seeds, result.checkpoints, indexing="ij")
    columns = {"seed": seeds, "round": rounds, "loss": result.cumulative_loss}
    if with_regret:
        for name, limits in (
            ("best_loss", result.best_loss(curve=True)),
            ("regret", result.regret(curve=True)),
        ):
            columns |= {f"{name}_lower": limits.lower, f"{name}_upper": limits.upper}
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()})
