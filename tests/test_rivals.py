"""The rival learners make their references' plays, and show the rates that their papers promise."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
import reference_rivals as plain
from tables import random_table

import jaxsleep as js
from jaxsleep.simulation import conformance, draws

N, K, ROUNDS = 7, 5, 300
CASES = [
    (js.RankingHedge(0.7), lambda: plain.Rankings(N, 0.7)),
    (js.RankingEXP4(0.05, 0.2), lambda: plain.Rankings(N, 0.05, 0.2)),
    (js.PerSetHedge(2.0), lambda: plain.PerSet(2.0, bandit=False)),
    (js.PerSetEXP3(0.8), lambda: plain.PerSet(0.8, bandit=True)),
    (js.SleepingHedge(0.1), lambda: plain.Specialists(lambda r: math.exp(0.1 * r.sum()))),
    (js.AdaNormalHedge(), lambda: plain.Specialists(plain.ada_normal_weight)),
    (js.MLPoly(), lambda: plain.Specialists(plain.ml_poly_weight)),
    (js.FTAL(), plain.Leader),
    (js.AUER(), lambda: plain.Leader(8)),
    (js.EXP3IX(0.05), lambda: plain.EXP3IX(N, 0.05, 0.025)),
    (js.TsallisINF(), lambda: plain.TsallisINF(N, 2, 0)),
    (js.PlackettLuce(0.9), lambda: plain.PlackettLuce(N, 0.9)),
    (js.Blend(), lambda: plain.Blend([reference.HATT(K, 1), plain.PlackettLuce(N, 1)], [K - 1, 0], 0.043)),
    (js.BSFPL(0.02, 0.5, 0.37, 40), lambda: plain.BSFPL(N, 0.02, 0.5, 0.37, 40)),
    (js.SleepingCat(0.05), lambda: plain.SleepingCat(N, K, 0.05)),
    (js.SleepingCatBandit(0.03), lambda: plain.SleepingCat(N, K, 0.03, cap=7)),
    (js.SleepingEXP3(0.05, 0.01), lambda: plain.SleepingEXP3(N, 0.05, 0.01)),
]


@pytest.mark.parametrize(("learner", "make_reference"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_each_round_costs_what_the_reference_pays(learner, make_reference):
    # The game of `check_learner`, whose compiled code this shares, with losses that leave the race open.
    _, sleeping, all_awake = (drill for _, drill in conformance._drills(N))
    drill = all_awake if isinstance(learner, js.EXP3IX | js.TsallisINF) else sleeping
    losses = 0.8 * np.random.default_rng(1).random(drill.losses.shape) + 0.2 * drill.losses
    options = {
        "rounds": ROUNDS,
        "horizon": conformance.ROUNDS,
        "seeds": conformance.SEEDS,
        "checkpoints": ROUNDS,
    }
    result = js.simulate(learner, drill.replace(losses=losses), **options)
    keys = draws.stream_keys(draws.key_words(0), draws.Stream.LEARNER, jnp.arange(2))
    numbers = np.asarray(
        draws.uniforms(keys, jnp.arange(ROUNDS), result.learner.num_draws(drill.game)), float
    )
    for seed in range(2):
        rival, paid = make_reference(), []
        for t in range(ROUNDS):
            by_action = dict(zip(drill.ids[t, : drill.sizes[t]].tolist(), losses[t], strict=False))
            paid.append(by_action[rival.play(list(by_action), by_action, None, numbers[t, :, seed])])
        np.testing.assert_allclose(result.cumulative_loss[seed], np.cumsum(paid), atol=1e-4)


def coins(gap, sleeping=True):
    return js.Bernoulli(
        means=[0.5 - gap / 2, 0.5 + gap / 2, 0.5 + gap / 2],
        availability=[0.9, 0.7, 0.8] if sleeping else None,
    )


def regret(learner, gap, rounds, **options):
    adversary = coins(gap, sleeping=not isinstance(learner, js.EXP3IX | js.TsallisINF))
    return js.simulate(learner, adversary, rounds=rounds, seeds=128).regret(**options).mean().upper


SQUARE_ROOT = [
    js.RankingHedge,
    js.RankingEXP4,
    js.PerSetHedge,
    js.PerSetEXP3,
    js.EXP3IX,
    js.TsallisINF,
    js.FTAL,
]
EXPONENTS = {
    **dict.fromkeys(SQUARE_ROOT, 1 / 2),
    **dict.fromkeys([js.AUER, js.SleepingEXP3], 1 / 2 + 0.06),  # Their √(ln T) adds this much here.
    **dict.fromkeys([js.SleepingHedge, js.AdaNormalHedge, js.MLPoly], 1 / 2),
    **dict.fromkeys([js.SleepingCat, js.SleepingCatBandit], 2 / 3),
    js.BSFPL: 4 / 5 + 0.06,
}


@pytest.mark.parametrize("kind", EXPONENTS)
def test_regret_at_the_worst_gap_grows_no_faster_than_promised(kind):
    learner = kind(resamples=15) if kind is js.SleepingCatBandit else kind()
    against = "per-action" if kind in (js.SleepingHedge, js.AdaNormalHedge, js.MLPoly) else None
    short, long = (
        max(regret(learner, gap, t, against=against) for gap in (0.04, 0.2, 1.0)) for t in (4000, 64_000)
    )
    assert math.log(long / short, 16) <= EXPONENTS[kind] + 0.05


@pytest.mark.parametrize("kind", [js.FTAL, js.AUER, js.TsallisINF])
def test_regret_is_logarithmic_at_a_fixed_gap(kind):
    adversary = (
        coins(0.5, sleeping=False) if kind is js.TsallisINF else coins(0.5).replace(means=[0, 0.45, 0.9])
    )
    result = js.simulate(kind(), adversary, rounds=64_000, seeds=128, checkpoints=[4000])
    short, long = result.regret(curve=True).mean().upper
    assert long <= 2 * short


def test_the_blend_keeps_hatts_ratio():
    game = js.HorseRace(10, 5).game
    (own,), (blended,) = (x.with_defaults(game, 1000).guarantees(game, 1000) for x in (js.HATT(), js.Blend()))
    assert (blended.alpha, blended.unmet) == (own.alpha, [])
    assert blended.additive == pytest.approx(own.additive + math.sqrt(1000 * math.log(2) / 2))


def test_ranking_hedge_has_the_expected_loss_and_gradient_of_enumeration(x64):
    table = random_table(40, 5)

    def enumerated(eta):
        rankings, total = plain.Rankings(5, eta), 0
        for row in table:
            awake = np.flatnonzero(np.isfinite(row))
            total += rankings.chances(awake) @ row[awake]
            rankings.learn(awake, row[awake], None, None)
        return total

    replay = js.Replay(table)
    value, slope = jax.value_and_grad(lambda eta: js.surrogate_loss(js.RankingHedge(eta), replay, seeds=1))(
        0.8
    )
    assert value == pytest.approx(enumerated(0.8), rel=1e-12)
    assert slope == pytest.approx((enumerated(0.80001) - enumerated(0.79999)) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("eta", [None, 1e4])
def test_ranking_hedge_stays_finite_and_keeps_its_bound_over_a_long_run(eta):
    result = js.simulate(js.RankingHedge(eta), coins(0.1), rounds=10**5, seeds=128)
    assert result.regret().mean().upper < math.sqrt(10**5 * math.log(6) / 2)


@pytest.mark.parametrize("scale", [0, 0.1, 10, 1e4])
@pytest.mark.parametrize("arms", [2, 1000])
def test_tsallis_inf_finds_its_normaliser(arms, scale):
    totals = np.append(0, scale * (1 + np.random.default_rng(0).random(arms - 1)))
    found = jax.jit(js.TsallisINF.chances)(
        js.TsallisINF(), js.Sum.of(jnp.array(totals)), js.Round(3, np.arange(arms), arms)
    )
    np.testing.assert_allclose(found, plain.tsallis_chances(totals, 1.0), rtol=1e-4)


@pytest.mark.parametrize("learner", [js.RankingHedge(), js.RankingEXP4(), js.PerSetEXP3()], ids=repr)
def test_what_cannot_fit_is_refused_with_the_memory_it_would_need(learner):
    with pytest.raises(js.TooLargeError, match=r"would need [\d.e+]+ GiB"):
        js.simulate(learner, js.HorseRace(2000, 40), rounds=10)
