"""The command line, and study files."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxsleep as js
from jaxsleep.cli import app
from jaxsleep.studies.cells import expand

STUDY = """
rounds = 60
seeds = 3
checkpoints = 4

[[adversaries]]
kind = "HorseRace"
num_actions = 6
num_awake = [1, 4]
sweep = { spread = [0.5, 2.0] }

[[learners]]
kind = "Level"

[[learners]]
kind = "uniform"
"""


def command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def run(text, folder):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return command("run", folder / "study.toml", "--out", folder / "out")


def test_run_reports_what_the_library_computes(tmp_path):
    ran = run(STUDY, tmp_path)
    assert ran.exit_code == 0
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert summary.learner.tolist() == ["Level", "Uniform"] * 2
    assert summary.adversary_spread.tolist() == [0.5, 0.5, 2, 2]
    races = js.HorseRace(6, (1, 4), spread=2.0)
    level, uniform = (js.simulate(each, races, rounds=60, seeds=3) for each in (js.Level(), js.Uniform()))
    assert summary.loss[2] == pytest.approx(np.mean(level.total_loss))
    assert summary.regret_upper[3] == pytest.approx(np.mean(uniform.regret().upper))
    assert summary.difference[3] == pytest.approx(np.mean(uniform.total_loss - level.total_loss))
    assert summary.bound[2] == pytest.approx(6 * np.mean(level.best_loss().upper) + 15)
    assert str(level.regret().mean()) in ran.output
    assert (tmp_path / "out" / "regret.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rounds", "round", "no study setting 'round'. Did you mean 'rounds'?"),
        ("rounds = 60", "", "so give one: rounds="),
        ("seeds = 3", 'seeds = "many"', "In seeds: Input should be a valid integer"),
        ("seeds = 3", "seeds = ", "is not a TOML file in UTF-8: Invalid value (at line 3"),
        ('"Level"', '"Levle"', "In learner 1: There is no learner 'Levle'. Did you mean 'Level'?"),
        ('kind = "uniform"', "", "In learners, entry 2, kind: Field required"),
        ('"uniform"', '"HATT"\nate = 1', "In learner 2: There is no HATT field 'ate'"),
        ('"uniform"', '"HATT"\neta = -1', "In learner 2: HATT's eta is -1"),
        ('"uniform"', '"Hedge"', "Hedge fits none of the adversaries. Hedge needs every action awake"),
        ('"uniform"', '"Uniform"\ntune = true', "Uniform() has nothing to tune"),
        ('"uniform"', '"HATT"\ntune = { step = 3 }', "no tuning option 'step'. Did you mean 'steps'"),
        ("seeds = 3", "sweep = { horizn = [9] }", "Did you mean 'horizon'"),
        ("spread = [0.5, 2.0]", '"spread, num_winners" = [1, 2]', "needs lists of 2 values"),
        ('"uniform"', '"Level"', "Level appears twice"),
        ('"uniform"', '"nowhere:Mine"', "'nowhere:Mine' cannot be imported"),
        ('"uniform"', '"os:getcwd"', "not a subclass of jaxsleep.Learner"),
        ("num_actions = 6", "", "In adversary 1: HorseRace needs a value for num_actions"),
        ("spread = [0.5, 2.0]", "num_winners = [1, 9]", "In adversary 1: num_winners is 9"),
        ("spread = [0.5, 2.0]", "spread = 2.0", "sweep, spread: Input should be a valid list"),
        ("spread = [0.5, 2.0]", "num_actions = [7]", "num_actions is both set and swept"),
    ],
)
def test_a_faulty_study_is_refused_before_anything_is_written(tmp_path, old, new, message):
    ran = run(STUDY.replace(old, new), tmp_path)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert message in ran.stderr
    assert not (tmp_path / "out").exists()


def test_replay(tmp_path):
    file = tmp_path / "races.csv"
    file.write_text("race,horse,place\n1,a,2\n1,b,1\n2,a,1\n2,c,DNF\n3,b,2\n3,c,1\n")
    options = [file, "--round", "race", "--action", "horse", "--rank"]
    ran = command("replay", *options, "place", "--learner", "level", "--seeds", 1, "--out", tmp_path / "out")
    assert "T = 3 rounds, N = 3 actions" in ran.stdout
    assert pd.read_csv(tmp_path / "out" / "summary.csv").loc[0, ["loss", "best_loss_upper"]].tolist() == [
        3,
        1,
    ]
    for faulty, message in [
        (["plaec"], "Did you mean 'place'"),
        (["place", "--loss", "place"], "--rank"),
        (["place", "--learner", "HATT(eta=print(1))"], "cannot be read"),
        (["place", "--learner", "HOPP"], "exactly two winners"),
        (["place", "--rounds", 4], "the table has 3"),
    ]:
        refused = command("replay", *options, *faulty)
        assert refused.exit_code == 2
        assert message in refused.stderr
    assert "cannot be read" in command("run", tmp_path / "absent.toml").stderr


def test_replay_compares_what_suits_the_table_and_reports_in_its_units(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxsleep.studies.comparison.ANYWHERE", ["Level", "Hedge"])
    (file := tmp_path / "errors.csv").write_text("day,a,b\n1,10,30\n2,,30\n3,30,10\n4,20,10\n")
    printed = command("replay", file, "--wide", "loss", "--round", "day", "--seeds", 1).stdout
    assert [name in printed for name in ("Level", "BanditHATT", "Hedge", "HOPP")] == [
        True,
        True,
        False,
        False,
    ]
    assert "From the top: 'b', 'a'" in printed
    assert "Level 90.00" in printed
    assert "best ranking 80.00" in printed


@pytest.mark.parametrize(("name", "role"), [("tune", "learner"), ("worst-case", "adversary")])
def test_a_search_saves_what_it_found_and_never_overwrites(tmp_path, name, role):
    arguments = [
        name,
        "EXP3(eta=1e-3)",
        "LowerBound(num_actions=4, gap=0.2)",
        "--rounds",
        300,
        "--steps",
        20,
    ]
    ran = command(*arguments, "--out", tmp_path)
    assert "did not help" not in ran.stdout
    assert repr(js.load(tmp_path / f"{role}.toml")) in ran.stdout
    assert (tmp_path / "tuning.png").exists()
    assert "is not empty" in command(*arguments, "--out", tmp_path).stderr


def test_the_starter_study_is_valid_and_overwrites_nothing(tmp_path):
    assert command("new", tmp_path / "mine.toml").exit_code == 0
    assert len(expand(js.Study.from_file(tmp_path / "mine.toml"))) == 4
    assert "File exists" in command("new", tmp_path / "mine.toml").stderr


def test_list_names_every_kind():
    listed = command("list").stdout
    assert all(f"  {name}(" in listed for name in ["HATT", "EXP4", "HorseRace", "Punisher", "Table"])
    assert "Learner(" not in listed


def test_help_does_not_load_jax():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "jaxsleep", "--help"], capture_output=True
    )
    assert b"replay" in ran.stdout
    assert b"jaxlib" not in ran.stderr
