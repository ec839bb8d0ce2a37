"""Two processes on loopback, started as Slurm would start them, act as one."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import pytest

import jaxsleep as js

pytestmark = pytest.mark.as_shipped

STUDY = """
rounds = 300
seeds = 23
adversaries = [{ kind = "LowerBound", num_actions = 3, gap = 0.1 }]
learners = [{ kind = "EXP3" }, { kind = "EXP3", tune = { steps = 2, pairs = 11, seeds = 23 } }]
"""

COMMAND = """
import os, signal, jax, jaxsleep as js
from jaxsleep.cli import app
from jaxsleep.studies import reports, runner
reports.figures = lambda results: []
{}
app(["run", "../study.toml", "--out", "out", "--distributed"], standalone_mode=False)
"""
DIE_AT_THE_SECOND_CELL = """
tune = runner.tune
runner.tune = lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL) if jax.process_index() else tune(*a, **k)
"""
SKIP_THE_FIRST_CELL = """
extended = runner._extended
runner._extended = lambda study, cell, *rest: cell.tune and extended(study, cell, *rest)
"""
THEN_SIMULATE = """
run = lambda **options: js.simulate(js.EXP3(), js.LowerBound(3, gap=0.1), rounds=300, block_size=4, **options)
result = run(seeds=23)
print(result.total_loss.tolist(), run(seeds=1).total_loss.tolist())
if jax.process_index() == 0:
    print(result.trace(22).actions.tolist())
try:
    js.simulate(js.Level(), js.HorseRace(5, 2 + jax.process_index()), rounds=300)
except js.InputError as error:
    print(error)
"""


@contextlib.contextmanager
def two_tasks(script, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    job = {"JOB_ID": "1", "STEP_NODELIST": "localhost", "STEP_NUM_NODES": "1", "NTASKS": "2"}
    with contextlib.ExitStack() as stack:
        tasks = []
        for rank in "01":
            (folder / rank).mkdir(exist_ok=True)
            slurm = {
                f"SLURM_{name}": value for name, value in (job | {"PROCID": rank, "LOCALID": rank}).items()
            }
            own = {
                "JAX_COORDINATOR_ADDRESS": address,
                "JAX_COORDINATOR_BIND_ADDRESS": address,
                "JAX_PLATFORMS": "cpu",
            }
            options = {
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                "text": True,
                "cwd": folder / rank,
            }
            task = subprocess.Popen([sys.executable, "-c", script], env=os.environ | slurm | own, **options)
            tasks.append(stack.enter_context(task))
            stack.callback(task.kill)
        yield tasks


def test_two_processes_give_one_devices_results_and_outlive_a_kill(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    with two_tasks(COMMAND.format(DIE_AT_THE_SECOND_CELL), tmp_path) as (first, second):
        assert second.wait(timeout=120) == -signal.SIGKILL
        assert any("Another process of this job stopped" in line for line in first.stderr)
    (stored,) = (tmp_path / "0" / "out" / "cells").iterdir()
    before = stored.read_bytes()

    with two_tasks(COMMAND.format(SKIP_THE_FIRST_CELL) + THEN_SIMULATE, tmp_path) as tasks:
        printed, complaints = zip(*(task.communicate(timeout=120) for task in tasks), strict=True)
        assert [task.returncode for task in tasks] == [0, 0], complaints
    assert stored.read_bytes() == before
    assert not list((tmp_path / "1").iterdir())
    assert ["report.html" in text for text in printed] == [True, False]

    shared, alone = js.load_results(tmp_path / "0" / "out"), js.run_study(tmp_path / "study.toml")
    for ours, single in zip(shared.outcomes, alone.outcomes, strict=True):
        assert (ours.run.loss == single.run.loss).all()
        assert (ours.run.best["action"].upper == single.run.best["action"].upper).all()
    result = js.simulate(js.EXP3(), js.LowerBound(3, gap=0.1), rounds=300, seeds=23, block_size=4)
    for text in printed:
        assert f"{result.total_loss.tolist()} {result.total_loss[:1].tolist()}" in text
        assert "asked for different runs" in text
    assert str(result.trace(22).actions.tolist()) in printed[0]
