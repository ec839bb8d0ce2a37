"""Each guarantee, against each adversary that meets its assumptions."""

import numpy as np
import pytest
from recordings import OBLIVIOUS, ROUNDS, recorded

import jaxsleep as js

LEARNERS = [js.Hedge(), js.EXP3(), js.Level(), js.HATT(), js.BanditHATT(), js.HOPP()]


def covered(learner, adversary):
    try:
        learner.check_fit(adversary.game)
    except js.MismatchError:
        return False
    guarantees = learner.with_defaults(adversary.game, ROUNDS).guarantees(adversary.game, ROUNDS)
    return any(not guarantee.unmet for guarantee in guarantees)


def assert_bounds_hold(learner, adversary):
    result = js.simulate(learner, adversary, rounds=ROUNDS, seeds=64)
    held = [guarantee for guarantee in result.guarantees() if not guarantee.unmet]
    assert held
    for guarantee in held:
        excess = result.regret(guarantee.alpha, against=guarantee.against).mean()
        assert excess.upper + excess.margin <= guarantee.additive


@pytest.mark.parametrize("adversary", OBLIVIOUS, ids=repr)
def test_bounds_hold_on_each_sequence_of_an_oblivious_adversary(adversary):
    with_advice = [js.EXP4(), js.EXP4(preset="two-thirds")] if adversary.game.num_experts else []
    learners = [learner for learner in LEARNERS if covered(learner, adversary)] + with_advice
    assert learners
    for learner in learners:
        for seed in range(2):
            assert_bounds_hold(learner, recorded(adversary, seed))


@pytest.mark.parametrize("adversary", [js.Punisher(4, 4), js.Punisher(5, (2, 5), 2)], ids=repr)
def test_bounds_hold_against_the_adaptive_adversary(adversary):
    learners = [learner for learner in LEARNERS if covered(learner, adversary)]
    assert len(learners) >= 2
    for learner in learners:
        assert_bounds_hold(learner, adversary)


def test_uniform_play_meets_its_bound():
    assert_bounds_hold(js.Uniform(), recorded(js.HorseRace(5, (2, 5), 2), 0))


@pytest.mark.parametrize(("learner", "winners"), [(js.HATT(), 1), (js.HOPP(), 2), (js.Level(), 1)], ids=repr)
def test_losses_stop_growing_when_a_ranking_is_perfect(learner, winners):
    races = recorded(js.PlantedRanking(5, (2, 5), winners), 0)
    result = js.simulate(learner, races, rounds=ROUNDS, seeds=64, checkpoints=[ROUNDS // 2])
    assert not result.best_loss().upper.any()
    assert (result.cumulative_loss[:, 0] == result.cumulative_loss[:, 1]).all()
    assert result.bound().loss / 20 < result.total_loss.mean() <= result.bound().loss < 60


def test_the_constants_are_the_theorems():
    def terms(learner, adversary):
        guarantee = learner.guarantees(adversary.game, 1000)[0]
        return pytest.approx((guarantee.alpha, guarantee.additive), rel=1e-4)

    assert terms(js.Hedge(1.0), js.Bernoulli(10)) == (1.58198, 3.64264)
    assert terms(js.EXP4(0.1, 0.2), js.PlantedExpert(4, 10)) == (1, 23.0259 + 250 + 200)
    assert terms(js.Level(), js.HorseRace(10, 5)) == (10, 45)
    assert terms(js.HATT(), js.HorseRace(10, 5)) == (1.58198 * 4, 45 * 1.09654)
    assert terms(js.BanditHATT(0.1, 0.5), js.HorseRace(10, 5)) == (1.58198 * 4, 450 * 1.09654 + 500)
    assert terms(js.HOPP(), js.HorseRace(10, 5, 2)) == (1.58198 * 6, 630 * 1.09654 + 120 * 1.73798)


def test_a_bound_is_shown_only_if_its_assumptions_held_on_the_rounds_played():
    table = js.Replay([[0, 1, np.nan], [1, 1, 0], [0, 0, 1]])
    assert js.simulate(js.HATT(), table, rounds=2, seeds=4).bound().guarantee.source == "Theorem 2"
    with_dead_heat = js.simulate(js.HATT(), table, seeds=4)
    assert with_dead_heat.bound() is None
    assert "Theorem 2 needs binary losses with one winner" in str(with_dead_heat)
    assert not covered(js.EXP3(), js.Punisher(4, 4))
    assert not covered(js.BanditHATT(), js.Punisher(5, 4))
