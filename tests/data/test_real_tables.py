from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxsleep as js

DATA = Path(__file__).parents[3] / "shared" / "data"
RACES, POLLS = DATA / "f1db_race_results.csv", DATA / "fte_raw_polls.csv"
F1 = {"round": "raceId", "action": "driverId", "rank": "positionNumber"}
FTE = {"round": "race_id", "action": "pollster", "loss": "error", "time": "electiondate"}
LLMFAO = {"pair": ("left", "right"), "outcome": "winner"}

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not in ../shared/data")


def sizes(table):
    return table.num_rounds, table.game.num_actions, table.game.num_slots


def level_loss(table):
    return js.simulate(js.Level(), table, seeds=1, key=0).total_loss[0]


def test_formula_1():
    table = js.read_table(RACES, **F1)
    results = pd.read_csv(RACES, usecols=list(F1.values())).fillna(99)
    best = results.groupby(["raceId", "driverId"]).positionNumber.min()
    assert_array_equal(table.losses, (best > 1).astype(float).unstack())
    assert_array_equal(js.read_table(RACES, **F1 | {"rank": "positionText"}).losses, table.losses)
    assert_array_equal(js.read_table(RACES, **F1 | {"round": ["year", "round"]}).losses, table.losses)
    assert sizes(table) == (1125, 856, 42)
    assert "repeated in 42 rounds" in str(table)
    assert "two in 3," in str(table)
    assert np.nanmean(table.losses, axis=1).sum() == pytest.approx(1075.72, abs=0.005)
    assert level_loss(table) == 1111


def test_model_comparisons():
    path = DATA / "llmfao_crowd_comparisons.csv"
    assert sizes(js.read_table(path, **LLMFAO)) == (8931, 59, 2)
    decisive = js.read_table(path, **LLMFAO, draws="drop")
    assert sizes(decisive) == (5460, 59, 2)
    assert level_loss(decisive) == 1874


def test_polls():
    table = js.read_table(POLLS, **FTE)
    polls = pd.read_csv(POLLS)
    polls["day"] = pd.to_datetime(polls.electiondate, format="%m/%d/%Y")
    assert_allclose(table.losses * 51.14, polls.pivot_table("error", ["day", "race_id"], "pollster"))
    assert sizes(table) == (2113, 517, 42)
    assert table.ends == (0, 51.14)
    assert "repeated in 827 rounds" in str(table)
    assert (np.diff(table.starts) == 1).sum() == 739
    assert table.in_file_units(np.nanmean(table.losses, axis=1).sum()) == pytest.approx(13405.87, abs=0.005)


@pytest.mark.parametrize(("path", "options"), [(RACES, F1), (POLLS, FTE)])
def test_shuffling_the_rows_changes_nothing(path, options):
    shuffled = pd.read_csv(path, dtype=str, usecols=list(options.values())).sample(frac=1, random_state=0)
    table, other = js.read_table(path, **options), js.read_table(shuffled, **options)
    assert (other.actions, str(other)) == (table.actions, str(table))
    assert other.losses.tobytes() == table.losses.tobytes()
