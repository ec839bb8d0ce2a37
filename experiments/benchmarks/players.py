"""The first call and the warm speed of every learner and adversary, in games of 12 actions with 1,024 seeds.

Run it on a quiet machine: python experiments/benchmarks/players.py [--write]
"""

import sys

from harness import brief, machine, publish, table, timed

import jaxsleep as js
from jaxsleep.studies.catalog import built_in

SEEDS = 1024
GAMES = [js.HorseRace(12, 4), js.HorseRace(12, 4, 2), js.Bernoulli(12), js.PlantedExpert(4, 12)]
ADVERSARIES = [
    js.Bernoulli(12, availability=0.5),
    js.LowerBound(12),
    js.ExpertLowerBound(3, 12),
    js.NoisyDisjunction(6, 3),
    *(kind(12, 4) for kind in (js.SwitchingRace, js.DriftingRace, js.PlantedRanking, js.CyclicPreferences)),
    js.Mixture(12, 4),
    js.Punisher(12, 4),
]


def first_game(learner: js.Learner) -> js.Adversary:
    for adversary in GAMES:
        try:
            learner.check_fit(adversary.game)
        except js.MismatchError:
            continue
        return adversary
    sys.exit(f"None of GAMES fits {learner}.")


def row(learner: js.Learner, adversary: js.Adversary) -> list[str]:
    def run(rounds: int) -> None:
        js.simulate(learner, adversary, rounds=rounds, horizon=10_000, seeds=SEEDS, progress=False)

    cold, rounds = timed(run, 1)[0], 4
    while (seconds := timed(run, rounds)[0]) < 0.2:
        rounds *= 4
    return [
        type(learner).__name__,
        type(adversary).__name__,
        f"{cold:.1f}",
        brief(SEEDS * rounds / seconds / 1e6),
    ]


if __name__ == "__main__":
    learners = [kind() for kind in built_in("learner").values()]
    pairs = [
        *((each, first_game(each)) for each in learners),
        *((js.Uniform(), each) for each in ADVERSARIES),
    ]
    rows = table(["Learner", "Adversary", "Cold, s", "Warm, M/s"], (row(*pair) for pair in pairs))
    publish("players", f"On {machine()}.\n\n{rows}", "--write" in sys.argv)
