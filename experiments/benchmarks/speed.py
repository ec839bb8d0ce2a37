"""Time jaxsleep beside Numba, textbook JAX and the installed peers, and check that their mean losses agree.

With --gpu, jaxsleep and the JAX contenders run on the GPU, and jaxsleep is also checked against itself on the CPU.
Run it on a quiet machine: python experiments/benchmarks/speed.py
"""

import argparse
import json
import os
import re
import subprocess
import sys
from typing import Any

import contenders
import jax
import numpy as np
from grid import CELLS, GPU_CELLS, MANY_SEEDS, Cell
from harness import brief, in_fresh_process, machine, publish, table, timed
from tqdm import tqdm

TURNS, SLOW_SECONDS, MOST_ERRORS = 3, 1.0, 4.5
FIND_GPU = "import jax; jax.devices('gpu')"


def played(run: contenders.Run, seeds: int, rounds: int) -> tuple[float, np.ndarray]:
    return timed(lambda: np.asarray(run(seeds, rounds), float))


def check(cell: Cell, rival: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Stop unless the means agree. A few seeds say too little, but the same game is in the grid with many."""
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
    if len(theirs) >= 32 and not abs(ours.mean() - theirs.mean()) <= MOST_ERRORS * error + 1e-5 * ours.mean():
        sys.exit(
            f"{cell.name}: the mean loss is {ours.mean():.2f}, but {rival} has {theirs.mean():.2f} ± {error:.2f}"
        )


def sampled(run: contenders.Run, seeds: int, most_rounds: int) -> tuple[float, int, np.ndarray]:
    """A slow contender's rounds a second, not counting its setting up, with the run that gave the figure."""
    played(run, seeds, 1)
    setting_up, rounds = played(run, seeds, 1)[0], 8
    while True:
        seconds, losses = played(run, seeds, rounds)
        if seconds - setting_up > SLOW_SECONDS / 2 or rounds == most_rounds:
            return seeds * rounds / (seconds - setting_up), rounds, losses
        rounds = min(
            int(rounds * np.clip(SLOW_SECONDS / max(seconds - setting_up, 1e-9), 2, 16)), most_rounds
        )


def measure(cell: Cell, everyone: bool) -> dict[str, Any]:
    """The seconds of our first call, and each contender's rounds a second."""
    ours, loop, size = contenders.ours(cell), contenders.numba(cell), (cell.seeds, cell.rounds)
    cold, our_losses = played(ours, *size)
    check(cell, "Numba", our_losses, played(loop, *size)[1])
    seconds = np.median([[played(run, *size)[0] for run in (ours, loop)] for _ in range(TURNS)], axis=0)
    rates = dict(zip(["jaxsleep", "Numba"], cell.seeds * cell.rounds / seconds, strict=True))
    if jax.default_backend() != "cpu":
        on_cpu = contenders.ours(cell, jax.devices("cpu"))
        check(cell, "the CPU", our_losses, played(on_cpu, min(cell.seeds, 4096), cell.rounds)[1])
    if everyone:
        seeds = contenders.textbook_seeds(cell)
        rates["textbook JAX"], rounds, losses = sampled(
            contenders.textbook.simulator(cell), seeds, cell.rounds
        )
        check(cell, "textbook JAX", played(ours, cell.seeds, rounds)[1], losses)
        for name, (run, most_seeds) in contenders.peers(cell).items():
            rates[name] = sampled(run, min(cell.seeds, most_seeds), min(cell.rounds, 10_000))[0]
    return {"cold": cold, "rates": rates, "machine": machine()}


def report(cells: list[Cell], runs: list[list[dict[str, Any]]]) -> str:
    """`runs` has each interpreter's measurements of the cells."""
    ratios: dict[str, dict[Cell, float]] = {}
    for index, run in enumerate(runs):
        for cell, found in zip(cells, run, strict=True):
            (_, ours), *rivals = found["rates"].items()
            for name, rate in rivals:
                version = f", {found['machine'].split(', ')[-1]}" if index else ""
                ratios.setdefault(name + version, {})[cell] = ours / rate
    names = sorted(ratios, key=lambda name: not name.startswith("Numba"))

    def overall(name: str) -> list[Any]:
        many = np.array(
            [ratio for cell, ratio in ratios[name].items() if cell.seeds >= MANY_SEEDS] or [np.nan]
        )
        return [
            name,
            len(many),
            *(f"{x:,.2f}×" for x in (np.exp(np.log(many).mean()), many.min(), many.max())),
        ]

    def row(cell: Cell, found: dict[str, Any]) -> list[Any]:
        game = [
            cell.learner,
            cell.n,
            cell.k,
            "own" if cell.own else "replayed",
            f"{cell.seeds:,}",
            f"{cell.rounds:,}",
        ]
        against = [brief(ratios[name][cell]) + "×" if cell in ratios[name] else "" for name in names]
        return [*game, f"{found['cold']:.1f}", brief(found["rates"]["jaxsleep"] / 1e6), *against]

    header = ["Learner", "N", "K", "Rounds are", "Seeds", "T", "Cold, s", "Warm, M/s", *names]
    return "\n\n".join(
        [
            f"On {runs[0][0]['machine']}. Over the cells with {MANY_SEEDS:,} seeds or more:",
            table(["Against", "Cells", "Geometric mean", "Worst", "Best"], map(overall, names)),
            table(header, map(row, cells, runs[0])),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--only", default="", metavar="REGEX", help="the cells to run, such as 'HATT N=32 .* own'"
    )
    choice.add_argument("--write", action="store_true", help="put the tables in docs/speed.md")
    parser.add_argument(
        "--also", action="append", default=[], metavar="PYTHON", help="another JAX to set against Numba"
    )
    parser.add_argument(
        "--gpu", action="store_true", help="require a GPU, and add two cells of a million seeds"
    )
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        name, who = options.child
        return print(
            json.dumps(measure(next(x for x in CELLS + GPU_CELLS if x.name == name), who == "everyone"))
        )

    cells = [cell for cell in CELLS + GPU_CELLS * options.gpu if re.search(options.only, cell.name)]
    if not cells:
        sys.exit(f"No cell's name matches {options.only!r}. They look like {CELLS[0].name!r}.")
    os.environ["JAX_PLATFORMS"] = "cuda,cpu" if options.gpu else "cpu"
    if options.gpu and subprocess.run([sys.executable, "-c", FIND_GPU], capture_output=True).returncode:
        sys.exit('JAX finds no NVIDIA GPU. Install it with pip install ".[gpu]", or leave out --gpu.')
    runs: list[list[dict[str, Any]]] = []
    for python in sys.executable, *options.also:
        who = "Numba" if runs else "everyone"
        runs.append(
            [
                in_fresh_process(__file__, "--child", x.name, who, python=python)
                for x in tqdm(cells, leave=False, disable=None)
            ]
        )
    return publish("gpu" if options.gpu else "cpu", report(cells, runs), options.write)


if __name__ == "__main__":
    main()
