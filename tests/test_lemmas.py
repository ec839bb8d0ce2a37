"""The papers' lemmas, on the package's own `act` and `update` from arbitrary states."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsleep as js

N, K = 8, 7
seeds = st.integers(0, 2**32 - 1)


def fields(fewest):
    """N ids in slot order, and how many of the first K are awake."""
    return st.tuples(st.permutations(range(N)), st.integers(fewest, K))


@jax.jit
def step(learner, state, round, losses, draws):
    slot, memo = learner.act(state, round, draws)
    return slot, memo, learner.update(state, round, js.Feedback(slot, losses[slot], losses), memo)


def scrambled(ledger, generator):
    return ledger._replace(totals=generator.integers(-2, 3, ledger.totals.shape, np.int32))


def hatt_round(field, seed):
    """The winner, the action played, the opponents charged and the actions that won a match against it."""
    (ids, size), generator, learner = field, np.random.default_rng(seed), js.HATT()
    state = scrambled(learner.init(js.Game(N, K, binary=True, winners=[1])), generator)
    winner, draws = generator.integers(size), generator.random(K - 1)
    round = js.Round(0, np.array(ids[:K]), size)
    slot, memo, after = step(learner, state, round, (np.arange(K) != winner) * 1.0, draws)
    changed = np.flatnonzero(after.values - state.totals[:-1])
    pairs = [reference.colex(range(N), 2)[cell] for cell in changed]
    assert all(ids[winner] in pair for pair in pairs)
    # Each match sends on one side, so the side that fought more matches, or the champion, won it.
    fought = np.zeros(K) + (np.arange(K) == int(slot)) * K
    for depth, stage in enumerate(memo.stages):
        for side in stage.left, stage.right:
            fought[np.asarray(side)[stage.played]] = np.maximum(fought[np.asarray(side)[stage.played]], depth)
    opponents = [sum(pair) - ids[winner] for pair in pairs]
    return ids[winner], ids[slot], opponents, [a for a in opponents if fought[ids.index(a)] > fought[winner]]


@given(fields(1), seeds)
def test_lemma_3_hatt_errs_only_when_an_updated_hedge_errs(field, seed):
    winner, played, _, upsets = hatt_round(field, seed)
    assert len(upsets) == (played != winner)


@given(fields(1), seeds, st.permutations(range(N)))
def test_lemma_5_a_ranking_is_charged_at_most_log_k_times_its_loss(field, seed, ranking):
    winner, _, opponents, _ = hatt_round(field, seed)
    pair_losses = sum(ranking.index(opponent) < ranking.index(winner) for opponent in opponents)
    own_loss = min(field[0][: field[1]], key=ranking.index) != winner
    assert pair_losses <= (1 + math.ceil(math.log2(field[1]))) * own_loss


@settings(max_examples=300)
@given(fields(2), seeds)
def test_lemmas_7_and_9_good_pairs_meet_and_hopp_errs_only_when_a_charged_hedge_errs(field, seed):
    (ids, size), generator, learner = field, np.random.default_rng(seed), js.HOPP(3.0)
    game = js.Game(N, K, binary=True, winners=[2])
    # Duels that favour the stronger pair leave some pairs good, which random ones rarely do.
    strength = generator.normal(size=N)
    leads = [round(sum(strength[list(x)]) - sum(strength[list(y)])) for x, y in reference.duels(range(N))]
    state = learner.init(game)
    state = state._replace(leads=state.leads._replace(totals=np.array([*leads, 0], np.int32)))
    winners = {ids[slot] for slot in generator.choice(size, 2, replace=False)}
    losses = np.array([float(action not in winners) for action in ids[:K]])
    draws = generator.random(learner.num_draws(game))
    slot, memo, _ = step(learner, state, js.Round(0, np.array(ids[:K]), size), losses, draws)

    awake = sorted(ids[:size])
    good = [set(pair) for pair, flag in zip(reference.colex(awake, 2), memo.good, strict=False) if flag]
    triangle = len(good) == 3 and len(set().union(*good)) == 3
    assert triangle or set(awake).intersection(*good)
    if ids[slot] not in winners:
        winners_lost_a_duel = winners not in good
        assert winners_lost_a_duel or (triangle and set().union(*good) == winners | {ids[slot]})


@given(st.lists(st.tuples(st.permutations(range(4)), st.integers(1, 4), st.integers(0, 15)), max_size=25))
def test_lemma_14_and_theorem_13_hold_for_level_on_every_sequence(rounds):
    levels, paid, rankings = jnp.zeros(4, int), 0, list(itertools.permutations(range(4)))
    ranking_losses = np.zeros(len(rankings))
    for ids, size, bits in rounds:
        losses = (bits >> np.arange(4)) % 2 * 1.0
        slot, _, levels = step(js.Level(), levels, js.Round(0, np.array(ids), size), losses, np.zeros(0))
        paid += losses[slot]
        ranking_losses += [losses[ids.index(min(ids[:size], key=order.index))] for order in rankings]
        assert (np.asarray(levels) <= np.argsort(rankings) + ranking_losses[:, None]).all()
        assert paid <= 4 * ranking_losses.min() + 6


@jax.jit
def estimates_by_arm(learner, state, round, losses):
    memo = learner.act(state, round, jnp.full(3, 0.5))[1]
    after = jax.vmap(lambda arm: learner.update(state, round, js.Feedback(arm, losses[arm]), memo))(round.ids)
    return after.minus(state)


@given(seeds, st.sampled_from([0.0, 0.1, 0.5, 0.9]), st.sampled_from(["none", "arms", "distributions"]))
def test_exp4_estimates_are_unbiased_with_second_moment_at_most_k(seed, gamma, kind):
    generator, k = np.random.default_rng(seed), 4
    arms, spread = generator.integers(k, size=6), generator.dirichlet(np.ones(k), 6)
    advice, shares = {"none": (None, np.eye(k)), "arms": (arms, np.eye(k)[arms])}.get(kind, (spread, spread))
    totals, losses = generator.random(len(shares)) * 5, generator.random(k)
    learner = (js.EXP3 if advice is None else js.EXP4)(1.0, gamma)
    state, round = js.Sum.of(jnp.array(totals)), js.Round(0, np.arange(k), k, advice)
    estimates = np.asarray(estimates_by_arm(learner, state, round, losses))
    p = reference.hedge(totals, 1.0)
    q = (1 - gamma) * p @ shares + gamma / k
    assert q @ estimates == pytest.approx(shares @ losses, rel=1e-4, abs=1e-6)
    assert q @ estimates**2 @ p <= k / (1 - gamma)
