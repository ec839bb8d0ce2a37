"""Time `read_table` on five million rows with 5,000 actions, and on a tenth of that.

    python experiments/benchmarks/read_table.py

Each file is read in a fresh process, so that the peak memory is the reader's own, imports included.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import jaxsleep as js

NUM_ROWS = 5_000_000
NUM_ACTIONS = 5_000
FIELD = 10
# Every loss is a different number, which is the hardest case for a reader that shares equal cells.
CASES = {
    "ranks": {"round": "race", "action": "horse", "rank": "place"},
    "losses": {"round": "race", "action": "horse", "loss": "seconds", "time": "date"},
}


def write_races(path: Path, num_rows: int) -> None:
    import pandas as pd

    rng = np.random.default_rng(0)
    race, seat = np.divmod(rng.permutation(num_rows), FIELD)
    first, step = rng.integers(1, NUM_ACTIONS // FIELD, (2, num_rows // FIELD))
    horses = np.array([f"horse {number}" for number in range(NUM_ACTIONS)], object)
    days = pd.date_range("2000-01-01", periods=race.max() // 100 + 1).strftime("%d/%m/%Y").to_numpy()
    columns = {
        "date": days[race // 100],
        "race": race,
        "horse": horses[(first[race] * FIELD + step[race] * seat + race) % NUM_ACTIONS],
        "place": seat + 1,
        "seconds": rng.uniform(60, 90, num_rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(path: Path, case: str) -> str:
    read_table = js.read_table  # The imports happen here, outside the timing.
    wall, cpu = time.perf_counter(), time.process_time()
    table = read_table(path, **CASES[case])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{wall:5.1f} s wall  {cpu:5.1f} s CPU  {peak / 2**30:.2f} GiB  {table!r}"


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "races.csv"
        for num_rows in (NUM_ROWS // 10, NUM_ROWS):
            in_fresh_process(write_races, path, num_rows)
            for case in CASES:
                print(f"{num_rows:>9,} rows  {case:<6}  {in_fresh_process(measure, path, case)}", flush=True)


if __name__ == "__main__":
    main()
