"""`tune`, schedules and `worst_case`, against grids of the real simulator or of plain NumPy."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
import reference

import jaxsleep as js

ETAS = np.geomspace(0.01, 30, 60)


def seesaw(good):
    """Of four arms, the first `good` win by turns. With two or more, the best rate is finite."""
    return js.Replay(np.arange(4) != np.arange(200)[:, None] % good)


def regret(eta, table):
    losses = table.losses
    before = np.cumsum(losses, axis=0) - losses
    paid = sum(reference.hedge(past, eta) @ now for past, now in zip(before, losses, strict=True))
    return paid - losses.sum(axis=0).min()


@pytest.mark.parametrize("start", [0.0, 1e-4, 1000.0])
def test_hedge_reaches_the_best_rate_from_afar(start):
    tuned = js.tune(js.Hedge(start), seesaw(2))
    assert type(tuned.learner) is js.Hedge
    assert regret(tuned.learner.eta, seesaw(2)) <= 1.01 * min(regret(eta, seesaw(2)) for eta in ETAS)
    assert tuned.path["eta"][0] == pytest.approx(start)
    assert "in-sample" in str(tuned)
    assert "plateau" not in str(tuned)


@pytest.mark.parametrize("start", [(1e-4, 0.0), (1.0, 1.0), (100.0, 0.01)])
def test_exp3_matches_a_grid_from_afar(start):
    def losses(learner, **options):
        return np.asarray(js.simulate(learner, arms, rounds=300, **options).total_loss)

    arms = js.LowerBound(4, gap=0.2)
    grid = [js.EXP3(eta, gamma) for eta in np.geomspace(0.03, 1, 6) for gamma in (0, 0.05, 0.2)]
    best = min(grid, key=lambda learner: losses(learner, key=1).mean())
    tuned = js.tune(js.EXP3(*start), arms, rounds=300)
    excess = js.estimate(losses(tuned.learner, seeds=8192, key=2) - losses(best, seeds=8192, key=2))
    assert excess.lower <= max(0.03 * (losses(best).mean() - 0.3 * 300), excess.margin)
    assert tuned.runs <= 16 * 16 * 1024 / 10
    # The report is the real simulator's, on seeds that the search never saw.
    paired = js.estimate(losses(tuned.learner, seeds=2048) - losses(tuned.start, seeds=2048))
    assert tuned.difference == pytest.approx(paired)


def test_it_says_when_it_did_not_help_and_when_the_optimum_is_a_boundary_or_plateau():
    useless = js.tune(js.Hedge(0.5), js.Replay(np.full((200, 4), 1.0) - (np.arange(200) % 2)[:, None]))
    assert (useless.helped, useless.learner.eta) == (False, 0.5)
    assert "did not help" in str(useless)
    assert "plateau: a larger eta" in str(js.tune(js.Hedge(0.01), seesaw(1)))
    uniform_is_best = js.tune(js.Hedge(1.0), seesaw(4))
    assert uniform_is_best.learner.eta == 0
    assert "boundary" in str(uniform_is_best)


def test_the_mean_and_the_worst_case_over_a_family():
    family = [seesaw(1), seesaw(4)]
    for objective, summary in ("mean", np.mean), ("worst", max):
        eta = js.tune(js.Hedge(), family, objective=objective).learner.eta
        values = [summary([regret(rate, table) for table in family]) for rate in [eta, *ETAS]]
        assert values[0] <= 1.05 * min(values)


def test_tuning_for_the_tail_lowers_the_tail():
    def tail(learner):
        regrets = js.simulate(learner, arms, rounds=300, seeds=8192, key=3).regret().upper
        return np.sort(regrets)[-819:].mean()

    arms = js.LowerBound(4, gap=0.2)
    tuned = js.tune(js.EXP3(3.0, 0.0), arms, rounds=300, objective="cvar", freeze="gamma")
    assert list(tuned.path) == ["eta"]
    assert tuned.learner.gamma == 0
    assert tail(tuned.learner) <= 1.03 * min(tail(js.EXP3(eta, 0.0)) for eta in np.geomspace(0.02, 0.3, 7))
    assert tuned.after.lower == pytest.approx(tail(tuned.learner), abs=2 * tuned.after.margin)


def test_held_out_rounds_expose_a_gain_that_does_not_last():
    steady_then_seesaw = np.vstack([seesaw(1).losses[:2], 1 - seesaw(1).losses[:2], seesaw(1).losses[:96]])
    table = js.Replay(np.vstack([steady_then_seesaw, np.tile([1, 0, 0, 0], (100, 1))]))
    tuned = js.tune(js.Hedge(0.01), table, holdout=0.5)
    assert tuned.candidate.eta > 1
    assert tuned.difference.lower > 0
    assert tuned.learner.eta == 0.01
    assert "last 100 rounds" in str(tuned)
    assert "in-sample" not in str(tuned)


@pytest.mark.parametrize("optimizer", [optax.sgd(0.3), optax.lbfgs(), optax.adamw(0.2)])
def test_any_optimiser_works(optimizer):
    assert js.tune(js.Hedge(5.0), seesaw(2), optimizer=optimizer).helped


def test_a_schedule_is_followed_and_tuned_and_claims_no_bound():
    def never_then_fast(played):
        return jnp.where(played < 100, 0.0, 50.0)

    for schedule in never_then_fast, optax.linear_schedule(0.0, 50.0, 1, transition_begin=99):
        result = js.simulate(js.Hedge(schedule), seesaw(1), checkpoints=2)
        assert result.cumulative_loss.mean(axis=0) == pytest.approx([75, 75], abs=0.5)
        assert result.bound() is None
        assert "Lemma 1 needs fixed rates" in str(result)
    tuned = js.tune(js.Hedge(js.PowerLaw(0.01)), seesaw(2), freeze="eta.power")
    assert tuned.helped
    assert tuned.learner.eta.power == 0.5 != tuned.learner.eta.scale


class Kinked(js.Hedge):
    def probabilities(self, state, round, memo):
        return memo / memo.sum() + jnp.sqrt(self.eta - self.eta)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: js.tune(js.Level(), seesaw(2)), "Level.. has nothing to tune"),
        (lambda: js.tune(js.Hedge(), seesaw(2), freeze=["eta"]), "nothing to tune. Freeze fewer"),
        (lambda: js.tune(js.EXP3(), seesaw(2), freeze="gama"), "Did you mean 'gamma'"),
        (lambda: js.tune(js.Hedge(), seesaw(2), objective="max"), "no objective 'max'"),
        (lambda: js.tune(js.Hedge(), seesaw(2), holdout=200), "holdout"),
        (lambda: js.tune(js.Hedge(), seesaw(2), objective="cvar", tail=0.01), "at least 500 pairs"),
        (lambda: js.tune(js.Hedge(), seesaw(2), optimizer=optax.adam), "such as optax.adam"),
        (lambda: js.tune(js.Hedge(), []), "family is empty"),
        (lambda: js.tune(Kinked(), seesaw(2)), "gradient is not finite near eta"),
        (lambda: js.tune(js.Hedge(), seesaw(2), optimizer=optax.sgd(np.nan)), "step is not finite"),
        (lambda: js.simulate(js.Hedge(lambda t: 1 / t), seesaw(2)), "is inf after 0 rounds"),
        (lambda: js.simulate(js.Hedge(lambda t: 1.0 - t), seesaw(2)), "is -1 after 2 rounds"),
        (lambda: js.simulate(js.Hedge(lambda t: 1 if t else 2), seesaw(2)), "one traced integer"),
        (lambda: js.simulate(js.BanditHATT(gamma=js.PowerLaw()), seesaw(2)), "give eta too"),
        (lambda: js.worst_case(js.Level(), seesaw(2), rounds=9), "nothing to tune"),
        (
            lambda: js.worst_case(js.HATT(), js.Mixture(4, 2), rounds=9, objective="ratio"),
            "needs a mean L. of 66",
        ),
        (lambda: js.worst_case(js.HATT(), js.Mixture(4, 3, 2), rounds=9, objective="ratio"), "none covers"),
    ],
)
def test_refusal(attempt, message):
    with pytest.raises(js.JaxsleepError, match=message):
        attempt()


@pytest.mark.parametrize("start", [0.002, 0.5])
def test_the_search_finds_exp3s_worst_gap(start):
    def inflicted(adversary):
        return js.simulate(js.EXP3(), adversary, rounds=1000, key=1).regret().mean().upper

    found = js.worst_case(js.EXP3(), js.LowerBound(4, gap=start), rounds=1000)
    worst = max(inflicted(js.LowerBound(4, gap=gap)) for gap in np.linspace(0.05, 0.5, 10))
    assert inflicted(found.adversary) >= 0.97 * worst > inflicted(found.start)


def test_the_search_nearly_attains_levels_ratio_and_what_it_finds_can_be_saved(tmp_path):
    found = js.worst_case(js.Level(), js.Mixture(4, (3, 4)), rounds=1000, steps=60, objective="ratio")
    js.save(found.adversary, tmp_path / "worst.toml")
    loaded = js.load(tmp_path / "worst.toml")
    assert loaded.settings() == found.adversary.settings()
    means = js.simulate(js.Level(), loaded, rounds=1000, key=9).summary()
    assert means["best_loss_lower"] >= 10 * 6
    assert 0.8 * 4 <= (means["loss"] - 6) / means["best_loss_upper"] <= 4
