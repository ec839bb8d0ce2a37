"""How long the other things that users wait for take, each in a fresh process and with its imports.

Run it on a quiet machine: python experiments/benchmarks/waits.py [--write]
"""

import os
import subprocess
import sys
import tempfile

from harness import brief, machine, publish, table, timed

RUN = "result = js.simulate(js.HATT(), js.HorseRace({}), rounds=2000, seeds=1024); "
GRID = "jax.vmap(lambda eta: js.simulate(js.HATT(eta), js.HorseRace(32, 8), rounds=2000).total_loss)"
STUDY = """js.run_study(js.Study(
    rounds=1000, seeds=1024,
    adversaries=[dict(kind="HorseRace", num_actions=8, num_awake=4, sweep=dict(spread=[x / 3 for x in range(10)]))],
    learners=[dict(kind="HATT", sweep=dict(eta=[2.0**-x for x in range(10)]))],
), {})"""
TASKS = {
    "`simulate` of HATT with N = 32, K = 8, T = 2,000 and 1,024 seeds": RUN.format("32, 8"),
    "The same for 32 rates under `vmap`": f"import jax; {GRID}(np.ones(32)).block_until_ready()",
    "The same under `jit(vmap)`, which has one core": f"import jax; jax.jit({GRID})(np.ones(32)).block_until_ready()",
    "`simulate` and `regret` at N = 12, which is exact": RUN.format("12, 4") + "result.regret()",
    "`simulate` and `regret` at N = 32, an interval": RUN.format("32, 8") + "result.regret()",
    "`tune` of EXP3 with N = 10 and T = 2,000": "js.tune(js.EXP3(), js.LowerBound(10, gap=0.1), rounds=2000)",
    "`best_ranking` of 10,000 rounds with N = 20, which is exact": (
        "table = np.random.default_rng(0).random((10_000, 20)); table[:, 1:][table[:, 1:] > 0.3] = np.nan; "
        "assert js.best_ranking(js.Replay(table)).exact"
    ),
    "A study of 100 cells with N = 8, T = 1,000 and 1,024 seeds": STUDY.format(None),
    "The same with its folder and report": STUDY.format("tempfile.mkdtemp(dir='.')"),
}
STARTS = {
    "`import jax`": ["-c", "import jax"],
    "`import jaxsleep`": ["-c", "import jaxsleep"],
    "The same, with `js.simulate` and `js.HATT` loaded": [
        "-c",
        "import jaxsleep as js; js.simulate, js.HATT",
    ],
    "`jaxsleep --help`": ["-m", "jaxsleep", "--help"],
}


def twice(arguments: list[str], repeats: int = 1) -> list[str]:
    """The seconds with an empty compilation cache, and then with the cache that this filled."""
    with tempfile.TemporaryDirectory() as folder:
        cache = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}

        def run() -> None:
            subprocess.run(
                [sys.executable, *arguments],
                env=os.environ | cache,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        return [brief(min(timed(run)[0] for _ in range(repeats))) for _ in range(2)]


if __name__ == "__main__":
    rows = [[name, twice(arguments, 3)[1], ""] for name, arguments in STARTS.items()]
    imports = "import tempfile, numpy as np, jaxsleep as js\n"
    rows += [[name, *twice(["-c", imports + code])] for name, code in TASKS.items()]
    text = table(["Task", "Seconds", "With the compilation cache"], rows)
    publish("waits", f"On {machine()}.\n\n{text}", "--write" in sys.argv)
