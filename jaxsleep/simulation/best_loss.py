"""L* for a finished run, found by dealing its rounds again with a comparator looking on."""

import dataclasses
from collections.abc import Callable
from typing import get_args

import jax
import jax.numpy as jnp
import numpy as np

from jaxsleep.game.errors import MismatchError, TooLargeError, unknown
from jaxsleep.game.learner import Against
from jaxsleep.game.rounds import Game, PyTree
from jaxsleep.game.sums import Sum
from jaxsleep.hindsight import subsets
from jaxsleep.hindsight.comparator import BestAction, BestExpert, BestLoss, Comparator
from jaxsleep.hindsight.interval import BestOfRankings, RankingFloor
from jaxsleep.learners.uniform import Uniform
from jaxsleep.simulation.engine import run
from jaxsleep.simulation.match import Match
from jaxsleep.simulation.plan import Job, Resources

# The subset recursion runs by default up to these N: for each seed, and for a sequence that seeds share.
EXACT_PER_SEED, EXACT_SHARED = 16, 20


def comparator_for(game: Game, against: Against | None) -> Against:
    """The comparator's name, with "ranking" and "action" merged where they are the same thing."""
    if against is None:
        against = "expert" if game.num_experts else "ranking"
    if against not in get_args(Against):
        raise unknown("comparator", str(against), get_args(Against))
    if against == "expert" and not game.num_experts:
        raise MismatchError('This game has no expert advice. Use against="ranking".')
    if against == "action" and game.sleeping:
        raise MismatchError(
            'No single action can be played throughout, as actions sleep. Use against="ranking".'
        )
    return "action" if against == "ranking" and not game.sleeping else against


def solves_exactly(match: Match, exact: bool | None) -> bool:
    n = match.adversary.game.num_actions
    if exact and n > subsets.MOST_ACTIONS:
        raise TooLargeError(
            f"The exact best ranking of {n} actions takes 2^{n} subsets, and the limit is "
            f"{subsets.MOST_ACTIONS} actions. Omit exact=True to get an interval."
        )
    return (
        n <= (EXACT_SHARED if match.adversary.same_for_all_seeds else EXACT_PER_SEED)
        if exact is None
        else exact
    )


def best_loss(job: Job, against: Against, exact: bool, resources: Resources) -> BestLoss:
    """Limits on L* at the job's stops, as `[seeds, stops]`, or `[1, stops]` if the seeds share them."""
    match = job.program
    assert isinstance(match, Match)
    game = match.adversary.game
    # An oblivious adversary deals the same rounds to anybody, so the cheapest learner stands in.
    match = Match(match.learner if game.adaptive else Uniform(), match.adversary, match.horizon)
    seeds = range(1) if match.adversary.same_for_all_seeds else job.seeds
    resources = dataclasses.replace(resources, block_size=None)

    def watch(comparator: Comparator, given: PyTree = None) -> PyTree:
        watched = Job(dataclasses.replace(match, comparator=comparator), job.key, seeds, job.stops, given)
        (_, report), _ = run(watched, resources)
        return report

    return limits_from(watch, game, against, exact)


def limits_from(watch: Callable[..., PyTree], game: Game, against: Against, exact: bool) -> BestLoss:
    """Limits on L*, given `watch(comparator, given)` that plays the rounds and returns its reports."""
    if against != "ranking" or exact:
        comparator = {"action": BestAction, "expert": BestExpert, "ranking": subsets.BestRanking}[against]
        best = watch(comparator(game))
        return BestLoss(best, best)
    lower, rankings = watch(RankingFloor(game))
    upper = watch(BestOfRankings(game), rankings[:, -1])
    # The two limits are summed in different orders, so rounding alone could cross them.
    where = np.where if isinstance(upper.high, np.ndarray) else jnp.where
    crossed = lower.minus(upper) > 0
    return BestLoss(Sum(*jax.tree.map(lambda low, high: where(crossed, high, low), lower, upper)), upper)
