"""`best_ranking` and each of its bounds, against enumeration."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import random_table

import jaxsleep as js
from jaxsleep.hindsight.budget import Budget
from jaxsleep.hindsight.groups import Groups
from jaxsleep.hindsight.instance import Instance, reduce
from jaxsleep.hindsight.ordering_program import bound_by_program

tables = st.builds(
    random_table,
    st.integers(1, 40),
    st.integers(1, 6),
    seed=st.integers(0, 10**6),
    asleep=st.floats(0, 0.9),
    binary=st.booleans(),
)


def instance_of(table):
    return Instance.of(*js.Replay(table).entries[:3])


@settings(max_examples=150)
@given(tables)
def test_it_equals_enumeration(table):
    best = js.best_ranking(table)
    assert sorted(best.order) == list(range(table.shape[1]))
    assert best.exact
    assert best.loss == pytest.approx(reference.best_ranking_loss(table))
    assert best.loss == pytest.approx(reference.ranking_loss(table, best.order))


@given(tables, st.sampled_from([0, 3]), st.sampled_from([0, 0.2]))
def test_the_interval_holds_the_truth_without_the_exact_path(table, exact_up_to, seconds):
    best, truth = (
        js.best_ranking(table, exact_up_to=exact_up_to, seconds=seconds),
        reference.best_ranking_loss(table),
    )
    assert best.lower_bound - 1e-7 <= truth <= best.loss + 1e-9
    assert best.loss == pytest.approx(reference.ranking_loss(table, best.order))


@given(tables, st.integers(0, 5))
def test_groups_of_rounds_never_prove_too_much(table, most_actions):
    instance = instance_of(table)
    groups = Groups(instance, np.arange(len(table))[::-1], Budget(9, clocked=False))
    groups.cut_greedily(most_actions)
    groups.move_cuts(most_actions, 2, np.arange(instance.num_actions))
    assert groups.bound <= reference.best_ranking_loss(table) + 1e-9


@given(tables.filter(lambda table: np.isfinite(table).sum(axis=1).max() > 1))
def test_the_integer_program_reaches_the_truth(table):
    paid, parts = reduce(instance_of(table))
    bounds = [
        bound_by_program(part, np.inf, Budget(60, clocked=True))[0] for part in parts if part.num_actions > 1
    ]
    assert -1e-9 <= reference.best_ranking_loss(table) - paid - sum(bounds) < 1e-4


def test_tiny_losses_do_not_fall_below_the_solvers_tolerance():
    generator, table = np.random.default_rng(0), np.full((300, 30), np.nan)
    np.put_along_axis(table, generator.random(table.shape).argsort(axis=1)[:, :2], [0, 1], axis=1)
    whole, tiny = js.best_ranking(table), js.best_ranking(table * 1e-8)
    assert whole.exact
    assert (tiny.lower_bound, tiny.loss) == pytest.approx((whole.loss * 1e-8,) * 2, rel=1e-4)
    assert tiny.lower_bound <= whole.loss * 1e-8 * (1 + 1e-9)


def test_many_actions_reduce_to_the_few_that_conflict():
    table = np.full((3000, 1000), np.nan)
    table[np.arange(999), np.arange(999)], table[np.arange(999), np.arange(1, 1000)] = 1, 0
    table[999:, 500], table[999:, 502] = 0, 1
    best = js.best_ranking(js.Replay(table, actions=[f"#{n}" for n in range(1000)]), seconds=0.5)
    assert (best.loss, best.exact, best.labels[0]) == (1, True, "#999")


def test_a_generated_adversary_is_refused_with_the_way_to_one_sequence():
    with pytest.raises(js.InputError, match=r"trace\(seed\)"):
        js.best_ranking(js.HorseRace(5, 2))
