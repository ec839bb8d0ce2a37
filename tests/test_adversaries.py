"""Each adversary deals what its documentation says."""

import itertools

import jax
import numpy as np
import pytest
import reference
from recordings import OBLIVIOUS, ROUNDS, SEEDS, dealt
from scipy import stats

import jaxsleep as js


def dense(trace):
    """[seeds, rounds, actions] losses, with NaN for asleep."""
    table = np.full((*trace.actions.shape, trace.num_actions + 1), np.nan)
    np.put_along_axis(table, trace.ids, trace.losses, axis=2)
    return table[..., :-1]


def assert_frequencies(values, expected):
    counts = np.bincount(np.ravel(values), minlength=len(expected))
    assert stats.chisquare(counts, counts.sum() * np.divide(expected, np.sum(expected))).pvalue > 1e-4


def head_to_head(table):
    """How often the row's action won and the column's lost, in one seed's rounds."""
    return (table == 0).T.astype(int) @ (table == 1)


@pytest.mark.parametrize("adversary", OBLIVIOUS, ids=repr)
def test_seeds_differ_and_neither_id_nor_slot_hints_at_the_winner(adversary):
    trace = dealt(adversary)
    assert len({sequence.tobytes() for sequence in trace.losses}) == SEEDS
    for losses in dense(trace), np.where(trace.ids[..., -1:] >= 0, trace.losses, np.nan):
        assert stats.friedmanchisquare(*np.nanmean(losses, axis=1).T).pvalue > 1e-3


def test_fields_are_uniform_in_size_membership_and_order():
    ids = dealt(js.HorseRace(5, (2, 5))).ids.reshape(-1, 5)
    sizes = (ids >= 0).sum(axis=1)
    assert_frequencies(sizes - 2, [1] * 4)
    orders, index = np.unique(ids[sizes == 4, :4], axis=0, return_inverse=True)
    assert orders.tolist() == [list(order) for order in itertools.permutations(range(5), 4)]
    assert_frequencies(index, [1] * 120)


@pytest.mark.parametrize("winners", [1, 2])
def test_winners_follow_plackett_luce(winners):
    races = js.HorseRace(5, (2, 5), winners, spread=0.8)
    abilities = np.array([0.5, -1.0, 0.0, 1.5, 0.2])
    round = js.Round(0, np.array([3, 0, 4, 1, 2]), 4)
    draws = np.random.default_rng(0).random((20_000, races.num_finish_draws))
    won = np.asarray(jax.vmap(lambda draws: races.winners(abilities, round, winners, draws))(draws))
    strength, chance = np.exp(0.8 * abilities[round.ids[:4]]), {}
    for finish in itertools.permutations(range(4), winners):
        shares = [strength[slot] / np.delete(strength, finish[:n]).sum() for n, slot in enumerate(finish)]
        mask = sum(1 << slot for slot in finish)
        chance[mask] = chance.get(mask, 0) + np.prod(shares)
    masks, index = np.unique(won @ (1 << np.arange(5)), return_inverse=True)
    assert_frequencies(index, [chance[mask] for mask in masks])


def test_spread_runs_from_a_lottery_to_a_fixed_order():
    lottery = dense(dealt(js.HorseRace(5, (2, 5), spread=0.0)))[0]
    assert_frequencies(np.nanargmin(lottery, axis=1), [1] * 5)
    assert reference.best_ranking_loss(dense(dealt(js.HorseRace(5, (2, 5), spread=1e6)))[0]) == 0


def test_a_planted_ranking_loses_only_to_noise():
    assert reference.best_ranking_loss(dense(dealt(js.PlantedRanking(5, (2, 5))))[0]) == 0
    noisy = dense(dealt(js.PlantedRanking(5, (2, 5), noise=0.3)))[0]
    expected = 0.3 * np.mean([1 - 1 / size for size in range(2, 6)])
    assert reference.best_ranking_loss(noisy) / ROUNDS == pytest.approx(expected, abs=0.02)


def test_cyclic_preferences_are_rock_paper_scissors():
    for table in dense(dealt(js.CyclicPreferences(5, (2, 5))))[:8]:
        beats = head_to_head(table[np.isfinite(table).sum(axis=1) == 2]) > 0
        assert not (beats & beats.T).any()
        assert (beats.sum(axis=1) == 2).all()


def test_strengths_switch_at_even_intervals():
    phases = dense(dealt(js.SwitchingRace(5, (2, 5), spread=1e6)))[0].reshape(4, -1, 5)
    assert [reference.best_ranking_loss(phase) for phase in phases] == [0] * 4
    assert all(reference.best_ranking_loss(np.vstack(pair)) > 0 for pair in itertools.pairwise(phases))


def test_half_a_turn_of_drift_reverses_the_order():
    table = dense(dealt(js.DriftingRace(5, (2, 5))))
    first, last = (np.nanmean(part, axis=1).ravel() for part in (table[:, :200], table[:, -200:]))
    assert np.corrcoef(first, last)[0, 1] < -0.7


def test_bernoulli_actions_wake_independently_given_that_one_does():
    means, availability = np.array([0.1, 0.3, 0.5, 0.9]), np.array([0.1, 0.2, 0.5, 0.3])
    table = dense(dealt(js.Bernoulli(means=means, availability=availability)))
    table = np.take_along_axis(table, np.nanmean(table, axis=1, keepdims=True).argsort(axis=2), axis=2)
    assert np.nanmean(table, axis=(0, 1)) == pytest.approx(means, abs=0.01)
    sets = (np.arange(1, 16)[:, None] >> np.arange(4)) % 2
    chances = np.where(sets, availability, 1 - availability).prod(axis=1)
    assert_frequencies(np.isfinite(table) @ (1 << np.arange(4)) - 1, chances)


def test_the_lower_bound_hides_one_better_coin():
    means = np.sort(dense(dealt(js.LowerBound(4, gap=0.1))).mean(axis=1)).mean(axis=0)
    assert means == pytest.approx([0.4, 0.5, 0.5, 0.5], abs=0.01)
    assert js.LowerBound(4).with_defaults(400).gap == pytest.approx(0.025)


@pytest.mark.parametrize(
    ("adversary", "best", "others"),
    [
        (js.PlantedExpert(3, 9), 0.3, 0.5 - 0.2 / 3),
        (js.PlantedExpert(3, 9, distributions=True), 0.5 - 0.2 / 2, 0.5 - 0.2 / 3),
        (js.ExpertLowerBound(3, 9, gap=0.2), 0.3, 0.45),
    ],
    ids=repr,
)
def test_one_expert_is_better_by_the_gap(adversary, best, others):
    trace = dealt(adversary)
    shares = np.eye(3)[trace.advice] if trace.advice.ndim == 3 else trace.advice
    means = np.sort(np.einsum("stea,sta->se", shares, trace.losses) / ROUNDS).mean(axis=0)
    assert means[0] == pytest.approx(best, abs=0.005)
    assert means[1:].mean() == pytest.approx(others, abs=0.005)


def test_the_expert_lower_bound_has_an_expert_for_every_choice_of_arms():
    advice = dealt(js.ExpertLowerBound(3, 9)).advice[0].reshape(2, -1, 9)
    assert (advice == advice[:, :1]).all()
    assert sorted(map(tuple, advice[:, 0].T.tolist())) == list(itertools.product(range(3), repeat=2))


@pytest.mark.parametrize("winners", [1, 2])
def test_the_punisher_rewards_what_was_least_played_in_earlier_rounds(winners):
    trace = dealt(js.Punisher(5, (2, 5), winners), js.Level())
    habits = np.zeros(5)
    for (awake, losses, _, _), played in zip(reference.rounds_of(trace, 0), trace.actions[0], strict=True):
        won = [action for action in awake if losses[action] == 0]
        assert len(won) == winners
        assert habits[won].max() <= np.sort(habits[awake])[winners - 1] + 1e-5
        habits[awake] += 0.1 * ((np.array(awake) == played) - habits[awake])


def test_a_replay_stores_and_deals_its_table():
    table = np.array([[0.5, np.nan, 1], [np.nan, 0, np.nan], [0, 1, 0.25]])
    replay = js.Replay(table, actions="abc")
    assert replay.actions == ("a", "b", "c")
    np.testing.assert_array_equal(replay.losses, table)
    np.testing.assert_array_equal(js.simulate(js.Uniform(), replay, seeds=1).trace().replay().losses, table)


def test_a_mixture_deals_each_phases_outcomes_by_their_weights():
    weights = np.random.default_rng(0).random((2, 9)) + 0.1
    mixture = js.Mixture(3, (2, 3), weights=weights, num_phases=2, shuffle=False)
    table = np.nan_to_num(dense(dealt(mixture)), nan=2).astype(int) @ [1, 3, 9]
    codes = [sum(3**a * (2 - (a in awake) - (a in won)) for a in range(3)) for awake, won in mixture.outcomes]
    for phase, expected in zip(np.split(table, 2, axis=1), weights, strict=True):
        assert_frequencies((phase[..., None] == codes).argmax(axis=-1), expected)


def test_a_disjunction_is_a_ranking_and_theorem_6_divides_differences_by_k_minus_1():
    plain, reduced = (dense(dealt(js.NoisyDisjunction(2, noise=0.2, one_winner=x))) for x in (False, True))
    assert reference.best_ranking_loss(dense(dealt(js.NoisyDisjunction(2, noise=0.0)))[0]) == 0
    assert reference.best_ranking_loss(plain[0]) / ROUNDS == pytest.approx(0.2, abs=0.02)
    assert (np.isfinite(plain).sum(axis=2) == 3).all()
    assert ((reduced == 0).sum(axis=2) == 1).all()
    for zeros, constant in (1, 1 / 3), (2, 1 / 2):  # The expected losses in the theorem's proof.
        rounds = (plain == 0).sum(axis=2) == zeros
        for loss in 0, 1:
            assert reduced[rounds][plain[rounds] == loss].mean() == pytest.approx(
                constant + loss / 2, abs=0.01
            )
