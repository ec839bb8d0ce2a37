"""`jaxsleep tune` and `worst-case`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsleep as js
from jaxsleep.cli.common import option

Learner = Annotated[str, typer.Argument(help="Such as EXP3 or 'EXP3(gamma=0.1)'.")]
Rounds = Annotated[int | None, option("T; by default a table's length.")]
Freeze = Annotated[list[str] | None, option("A parameter to leave alone. May be repeated.", "NAME")]
Steps = Annotated[int, option("How many steps the optimiser takes.")]
Key = Annotated[int, option("The random key.")]
Out = Annotated[Path | None, option("A new folder for what was found, the report and a plot.", "DIR")]


def tune(
    learner: Learner,
    adversaries: Annotated[
        list[str],
        typer.Argument(
            help="One or more, such as 'LowerBound(num_actions=10)' or \"Table(file='f.csv', ...)\"."
        ),
    ],
    rounds: Rounds = None,
    objective: Annotated[str, option("What to minimise.", "mean|worst|cvar")] = "mean",
    measure: Annotated[
        str | None, option("Of what; by default the loss for the mean.", "loss|regret")
    ] = None,
    tail: Annotated[float, option("The share of runs that cvar counts.")] = 0.1,
    holdout: Annotated[
        float, option("The number or share of last rounds to judge on, and not tune on.")
    ] = 0.0,
    freeze: Freeze = None,
    steps: Steps = 64,
    key: Key = 0,
    out: Out = None,
) -> None:
    """Tune a learner's rates, and check them on fresh seeds."""
    goal: dict[str, Any] = {
        "objective": objective,
        "measure": measure,
        "tail": tail,
        "holdout": int(holdout) if holdout.is_integer() else holdout,
    }
    _search(
        js.tune, learner, adversaries, out, rounds=rounds, freeze=freeze or (), steps=steps, key=key, **goal
    )


def worst_case(
    learner: Learner,
    adversary: Annotated[str, typer.Argument(help="Such as 'Mixture(num_actions=4, num_awake=(2, 4))'.")],
    rounds: Rounds = None,
    objective: Annotated[str, option("What to maximise.", "regret|ratio")] = "regret",
    alpha: Annotated[float, option("The factor on L* in the regret.")] = 1.0,
    freeze: Freeze = None,
    steps: Steps = 100,
    key: Key = 0,
    out: Out = None,
) -> None:
    """Search an adversary's parameters for what hurts a learner most."""
    goal: dict[str, Any] = {"objective": objective, "alpha": alpha}
    _search(
        js.worst_case,
        learner,
        [adversary],
        out,
        rounds=rounds,
        freeze=freeze or (),
        steps=steps,
        key=key,
        **goal,
    )


def _search(
    search: Callable[..., Any], learner: str, adversaries: list[str], out: Path | None, **options: Any
) -> None:
    from jaxsleep.studies.catalog import parse_entry
    from jaxsleep.studies.cells import contestants

    if out and out.exists() and any(out.iterdir()):
        raise js.InputError(f"{out} is not empty. Choose a new folder.")
    study = js.Study(learners=[parse_entry(learner)], adversaries=list(map(parse_entry, adversaries)))
    (player, *_), family = (
        [each.player for each in contestants(study, role)] for role in ("learner", "adversary")
    )
    if out:
        out.mkdir(parents=True, exist_ok=True)
    typer.echo(found := search(player, family if search is js.tune else family[0], **options))
    if out:
        from jaxsleep.studies.reports import write_tuning

        write_tuning(found, out)
        typer.echo(f"What was found is in {out}")
