"""Public data, against values worked out independently of this package."""

import pandas as pd
import pytest
import reference

import jaxsleep as js

pytestmark = pytest.mark.as_shipped


def test_uniform_play(formula_one):
    mean = js.estimate(js.simulate(js.Uniform(), formula_one, seeds=1024).total_loss)
    assert mean.lower == pytest.approx(1075.72, abs=2 * mean.margin)


def test_level(formula_one):
    result = js.simulate(js.Level(), formula_one, seeds=1)
    assert result.total_loss.tolist() == [1111]
    assert 700 < result.best_loss().lower[0] <= result.best_loss().upper[0] < 760


def test_hatt(formula_one):
    result = js.simulate(js.HATT(), formula_one, seeds=128)
    assert result.total_loss.mean() == pytest.approx(962, abs=3)
    assert result.bound() is None  # Three races had two winners.


def test_plackett_luce_and_the_blend(formula_one):
    assert js.simulate(js.PlackettLuce(), formula_one, seeds=1).total_loss[0] == pytest.approx(733, abs=2)
    assert js.simulate(js.Blend(), formula_one, seeds=32).total_loss.mean() <= 760


def test_the_best_ranking_of_all_formula_one(formula_one):
    best = js.best_ranking(formula_one, seconds=10, repeatable=True)
    assert 738 <= best.lower_bound <= best.loss <= 751
    assert reference.ranking_loss(formula_one.losses, best.order) == best.loss


def test_the_best_ranking_since_2014(real_data):
    races = pd.read_csv(real_data / "f1db_race_results.csv", low_memory=False).query("year >= 2014")
    best = js.best_ranking(js.read_table(races, round="raceId", action="driverId", rank="positionNumber"))
    assert (best.loss, best.exact, best.labels[0]) == (144, True, "lewis-hamilton")


@pytest.mark.parametrize(("draws", "loss"), [("drop", 1438), ("lose", 4909)])
def test_the_best_ranking_of_language_models(real_data, draws, loss):
    file = real_data / "llmfao_crowd_comparisons.csv"
    best = js.best_ranking(js.read_table(file, pair=("left", "right"), outcome="winner", draws=draws))
    assert (best.loss, best.lower_bound) == (loss, loss)
