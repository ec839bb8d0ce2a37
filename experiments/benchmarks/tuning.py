"""Default `tune` from three distant starts, against a dense grid and Optuna's TPE at the same budget.

Each figure is the paired mean loss above the grid's best point, on seeds that no method has seen.
Run it on a quiet machine: python experiments/benchmarks/tuning.py
"""

import itertools

import numpy as np
import optuna

import jaxsleep as js

ROUNDS, GRID_SEEDS, TRIAL_SEEDS, FRESH = 2000, 1024, 256, {"seeds": 8192, "key": 99}
ETAS, GAMMAS = np.geomspace(1e-3, 100, 16), np.append(0, np.geomspace(0.005, 1, 15))
STARTS = [{"eta": 1e-4, "gamma": 0.0}, {"eta": 1.0, "gamma": 1.0}, {"eta": 100.0, "gamma": 0.01}]


def seesaw(num_actions: int, winners: int) -> js.Replay:
    """Two groups win by turns, and the other actions never do. Following the leader fails here."""
    group = np.arange(num_actions) // winners
    return js.Replay(group != np.arange(ROUNDS)[:, None] % 2)


CASES = [
    (js.Hedge, js.Bernoulli(10), seesaw(8, 1)),
    (js.EXP3, js.LowerBound(10, gap=0.1), js.SwitchingRace(6, 6)),
    (js.EXP4, js.PlantedExpert(4, 12), js.ExpertLowerBound(3, 9, gap=0.15)),
    (js.HATT, js.HorseRace(12, 4), seesaw(8, 1)),
    (js.BanditHATT, js.HorseRace(8, 4), js.PlantedRanking(6, 3, noise=0.3)),
    (js.HOPP, js.HorseRace(8, 5, 2), seesaw(6, 2)),
]


def losses(learner: js.Learner, adversary: js.Adversary, **options: int) -> np.ndarray:
    return np.asarray(js.simulate(learner, adversary, rounds=ROUNDS, progress=False, **options).total_loss)


def by_grid(kind: type, adversary: js.Adversary, two_rates: bool) -> js.Learner:
    rates = itertools.product(ETAS, GAMMAS) if two_rates else np.geomspace(1e-3, 100, 64)[:, None]
    return min((kind(*x) for x in rates), key=lambda x: losses(x, adversary, seeds=GRID_SEEDS, key=1).mean())


def by_optuna(kind: type, adversary: js.Adversary, two_rates: bool, budget: int) -> js.Learner:
    def mean_loss(trial: optuna.Trial) -> float:
        gamma = [trial.suggest_float("gamma", 1e-4, 1, log=True)] if two_rates else []
        learner = kind(trial.suggest_float("eta", 1e-4, 100, log=True), *gamma)
        return losses(learner, adversary, seeds=TRIAL_SEEDS, key=2).mean()

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(mean_loss, n_trials=budget // TRIAL_SEEDS)
    return kind(**study.best_params)


def compare(kind: type, adversary: js.Adversary) -> str:
    names = [parameter.name for parameter in kind().declared()]
    best = js.simulate(by_grid(kind, adversary, len(names) == 2), adversary, rounds=ROUNDS, **FRESH)
    regret, starts = best.regret().mean().upper, [{name: x[name] for name in names} for x in STARTS]
    tuned = [js.tune(kind(**start), adversary, rounds=ROUNDS, progress=False) for start in starts]
    cells = []
    for learner in [
        *(each.learner for each in tuned),
        by_optuna(kind, adversary, len(names) == 2, tuned[0].runs),
    ]:
        excess = losses(learner, adversary, **FRESH) - np.asarray(best.total_loss)
        allowed = max(0.03 * abs(regret), 2 * excess.std() / np.sqrt(len(excess)))
        cells.append(f"{excess.mean():+.2f}{'' if excess.mean() <= allowed else ' (missed)'}")
    name = "seesaw" if isinstance(adversary, js.Replay) else type(adversary).__name__
    return (
        f"| {best.learner!r} | {name}, N={adversary.game.num_actions} | {regret:.1f} | {' | '.join(cells)} |"
    )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(
        "| Grid's best | Adversary | Its regret | Start 1 | Start 2 | Start 3 | Optuna |\n" + "|---" * 7 + "|"
    )
    for kind, *adversaries in CASES:
        for adversary in adversaries:
            print(compare(kind, adversary), flush=True)
