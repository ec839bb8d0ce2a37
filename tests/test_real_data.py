"""Formula 1, against values worked out independently of this package."""

import pytest

import jaxsleep as js


def test_uniform_play(formula_one):
    mean = js.estimate(js.simulate(js.Uniform(), formula_one, seeds=1024).total_loss)
    assert mean.lower == pytest.approx(1075.72, abs=2 * mean.margin)


def test_level(formula_one):
    result = js.simulate(js.Level(), formula_one, seeds=1)
    assert result.total_loss.tolist() == [1111]
    assert result.best_loss().lower[0] <= 751
    assert result.best_loss().upper[0] >= 738


def test_hatt(formula_one):
    result = js.simulate(js.HATT(), formula_one, seeds=128)
    assert result.total_loss.mean() == pytest.approx(962, abs=3)
    assert result.bound() is None  # Three races had two winners.
