"""Given the same draws, each learner makes the reference's plays and ends in its state."""

import jax
import numpy as np
import pytest
import reference
from tables import random_table

import jaxsleep as js

pytestmark = [pytest.mark.usefixtures("x64"), pytest.mark.as_shipped]


def follow(learner, adversary, make_reference, rounds=150):
    """Each seed's final state beside its reference, once all their plays have agreed."""
    result = js.simulate(learner, adversary, rounds=rounds, seeds=4, key=3, keep_states=True)
    trace, pairs = result.trace(), []
    for seed in range(4):
        plain, dealt = make_reference(), list(reference.rounds_of(trace, seed))
        plays = [plain.play(*round) for round in dealt]
        assert plays == trace.actions[seed].tolist()
        paid = sum(losses[action] for action, (_, losses, _, _) in zip(plays, dealt, strict=True))
        assert result.total_loss[seed] == pytest.approx(paid)
        pairs.append((jax.tree.map(lambda leaf, seed=seed: leaf[seed], result.states), plain))
    return pairs


def test_uniform():
    assert follow(js.Uniform(), js.Replay(random_table(150, 7)), reference.Uniform)


def test_hedge():
    table = js.Replay(random_table(150, 19, asleep=0))
    for state, plain in follow(js.Hedge(0.2), table, lambda: reference.Hedge(19, 0.2)):
        np.testing.assert_allclose(state.value, plain.totals)


@pytest.mark.parametrize("gamma", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("advice", [None, "arms", "distributions"])
def test_exp3_and_exp4(advice, gamma):
    generator = np.random.default_rng(0)
    kinds = {
        None: None,
        "arms": generator.integers(5, size=(150, 7)),
        "distributions": generator.dirichlet(np.ones(5), (150, 7)),
    }
    table = js.Replay(random_table(150, 5, asleep=0), kinds[advice])
    learner, m = (js.EXP4(0.1, gamma), 7) if advice else (js.EXP3(0.1, gamma), 5)
    for state, plain in follow(learner, table, lambda: reference.EXP4(m, 0.1, gamma)):
        np.testing.assert_allclose(state.value, plain.totals, rtol=1e-8)


@pytest.mark.parametrize("adversary", [js.HorseRace(9, (1, 5)), js.Replay(random_table(150, 9))], ids=repr)
def test_level(adversary):
    for state, plain in follow(js.Level(), adversary, lambda: reference.Level(9)):
        np.testing.assert_array_equal(state, plain.levels)


@pytest.mark.parametrize(
    "adversary", [js.HorseRace(13, (1, 11)), js.Punisher(6, 5), js.Replay(random_table(150, 7))], ids=repr
)
def test_hatt(adversary):
    game = adversary.game
    for state, plain in follow(js.HATT(0.7), adversary, lambda: reference.HATT(game.num_slots, 0.7)):
        np.testing.assert_allclose(state.values, plain.leads(game.num_actions), atol=1e-10)


@pytest.mark.parametrize("gamma", [0.0, 0.4, 1.0])
def test_bandit_hatt(gamma):
    learner, races = js.BanditHATT(0.05, gamma), js.HorseRace(9, (1, 7))
    for state, plain in follow(learner, races, lambda: reference.BanditHATT(7, 0.05, gamma), rounds=400):
        np.testing.assert_allclose(state.values, plain.leads(9), atol=1e-10)


def test_hopp_in_all_three_cases():
    races = js.HorseRace(8, (3, 7), (1, 3), spread=0.7)
    for state, plain in follow(js.HOPP(0.8), races, lambda: reference.HOPP(0.8), rounds=600):
        np.testing.assert_array_equal(state.leads.values, plain.leads(8))
        np.testing.assert_array_equal(state.triples.values, plain.triples(8))
        assert min(plain.cases[case] for case in ["none", "common", "triangle"]) > 20


def test_default_rates_come_from_theory():
    def rates(learner, adversary, horizon):
        return learner.with_defaults(adversary.game, horizon).settings()

    arms, advised, races = js.Bernoulli(10), js.PlantedExpert(4, 50), js.HorseRace(10, 4)
    assert rates(js.Hedge(), arms, 1000) == pytest.approx({"eta": 0.135723}, abs=1e-6)
    assert rates(js.EXP3(), arms, 1000) == pytest.approx({"eta": 0.021460, "gamma": 0}, abs=1e-6)
    assert rates(js.EXP4(), advised, 1000) == pytest.approx({"eta": 0.044227, "gamma": 0}, abs=1e-6)
    preset = rates(js.EXP4(preset="two-thirds"), advised, 1000)
    assert (preset["eta"], preset["gamma"]) == pytest.approx((0.015640, 0.250123), abs=1e-6)
    assert rates(js.BanditHATT(), races, 400) == {"eta": 0.25, "gamma": 1}
    assert rates(js.BanditHATT(), races, 40_000) == pytest.approx({"eta": 0.025, "gamma": 0.1})
    assert rates(js.BanditHATT(gamma=0.5), races, 400) == {"eta": 0.125, "gamma": 0.5}
    assert rates(js.HATT(), races, 400) == rates(js.HOPP(), races, 400) == {"eta": 1}
    assert js.Hedge(epsilon=0.25).eta == pytest.approx(-np.log(0.75))
