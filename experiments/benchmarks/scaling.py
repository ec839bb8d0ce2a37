"""Time and peak memory at the largest sizes, and at ten times the rounds, seeds or actions.

Run it on a quiet machine: python experiments/benchmarks/scaling.py [--write]
"""

import json
import resource
import sys

from harness import brief, in_fresh_process, machine, publish, table, timed

# Learner, N, K, seeds and rounds. K = N means Bernoulli losses, and any other a horse race.
RUNS = [
    ("HATT", 32, 8, 2048, 10_000),
    ("HATT", 32, 8, 2048, 100_000),
    ("HATT", 32, 8, 20_480, 10_000),
    ("HATT", 100, 8, 2048, 10_000),
    ("HATT", 320, 8, 2048, 10_000),
    ("HATT", 2000, 8, 1024, 10_000),
    ("HATT", 32, 8, 1_000_000, 100),
    ("HATT", 32, 8, 1, 10_000_000),
    ("EXP3", 10, 10, 1, 10_000_000),
    ("EXP3", 10, 10, 1_000_000, 100),
    ("EXP3", 100, 100, 1024, 2000),
    ("EXP3", 1000, 1000, 1024, 2000),
    ("HOPP", 32, 8, 1024, 1000),
    ("HOPP", 1000, 8, 1024, 1000),
]


def measure(name: str, n: int, k: int, seeds: int, rounds: int) -> list[str]:
    import jaxsleep as js

    adversary = js.Bernoulli(n) if n == k else js.HorseRace(n, k, 2 if name == "HOPP" else 1)

    def run(rounds: int) -> str | None:
        try:
            js.simulate(
                getattr(js, name)(), adversary, rounds=rounds, seeds=seeds, progress=False
            ).total_loss.mean()
        except js.TooLargeError as error:
            return str(error)
        return None

    compiling, refusal = timed(run, 1)
    seconds = compiling if refusal else timed(run, rounds)[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return [brief(seconds), "refused" if refusal else brief(seeds * rounds / seconds / 1e6), f"{peak:.2f}"]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*json.loads(sys.argv[2]))))
    else:
        # A child's peak counts its parent's size at the fork, so nothing large is imported before they run.
        rows = [
            [
                run[0],
                *(f"{size:,}" for size in run[1:]),
                *in_fresh_process(__file__, "--child", json.dumps(run)),
            ]
            for run in RUNS
        ]
        header = ["Learner", "N", "K", "Seeds", "T", "Warm, s", "M/s", "Peak, GiB"]
        publish("scaling", f"On {machine()}.\n\n{table(header, rows)}", "--write" in sys.argv)
