"""Warm `js.simulate` against hand-written Numba loops, with compile times and peak memory.

Run it on a quiet machine: python experiments/benchmarks/core.py
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import compiled_loops
import jax
import numpy as np

import jaxsleep as js

SEEDS, ROUNDS, REPEATS = 4096, 2000, 5
Run = Callable[[], Any]


def cases() -> Iterator[tuple[str, Run, Run]]:
    generator = np.random.default_rng(0)

    def ours(learner: js.Learner, adversary: js.Adversary) -> Run:
        return lambda: np.asarray(js.simulate(learner, adversary, rounds=ROUNDS, seeds=SEEDS).total_loss)

    losses = (generator.random((ROUNDS, 10)) < np.linspace(0.3, 0.7, 10)).astype(np.float32)
    yield (
        "EXP3, N=10",
        ours(js.EXP3(0.03, 0.05), js.Replay(losses)),
        lambda: compiled_loops.exp3(losses, 0.03, 0.05, SEEDS),
    )
    for n, k in (32, 8), (128, 16):
        awake = np.sort(generator.random((ROUNDS, n)).argsort(axis=1)[:, :k]).astype(np.int32)
        finish = 2 * generator.normal(size=n)[awake] + generator.gumbel(size=awake.shape)
        winners, table = awake[np.arange(ROUNDS), finish.argmax(axis=1)], np.full((ROUNDS, n), np.nan)
        np.put_along_axis(table, awake, awake != winners[:, None], axis=1)
        yield (
            f"HATT, N={n}, K={k}",
            ours(js.HATT(1.0), js.Replay(table)),
            lambda races=(awake, winners, n): compiled_loops.hatt_replay(*races, 1.0, SEEDS),
        )


def timed(run: Run) -> tuple[float, Any]:
    started = time.perf_counter()
    value = run()
    return time.perf_counter() - started, value


def compare() -> None:
    print("| Replayed case | jaxsleep | Numba | Ratio | First call |\n|---|---|---|---|---|")
    for name, ours, theirs in cases():
        (cold, our_losses), (_, their_losses) = timed(ours), timed(theirs)
        gap = js.estimate(our_losses - their_losses)
        if abs(gap.lower) > 2 * gap.margin:
            sys.exit(f"{name}: the mean losses differ by {gap}")
        seconds = np.median([[timed(ours)[0], timed(theirs)[0]] for _ in range(REPEATS)], axis=0)
        mine, other = SEEDS * ROUNDS / seconds / 1e6
        print(f"| {name} | {mine:.0f} | {other:.0f} | {mine / other:.2f}× | {cold:.1f} s |")


def peak_memory(rounds: int) -> None:
    js.simulate(js.HATT(), js.HorseRace(32, 8), rounds=rounds, seeds=512)
    print(f"Peak memory at T={rounds:,}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    if sys.argv[1:]:
        peak_memory(int(sys.argv[1]))
    else:
        # A child's peak counts its parent's size at the fork, so these go first.
        for rounds in 10**4, 10**6:
            subprocess.run([sys.executable, __file__, str(rounds)], check=True)
        print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, in millions of rounds a second")
        compare()
