"""Hedge and EXP4 over all N! rankings (Kleinberg, Niculescu-Mizil and Sharma, 2008), in N 2^N steps a round.

A ranking is built from the top. With the set R still unplaced, placing a next costs cost(R, a): the sum of
a's losses over the rounds whose awake set holds a and lies inside R. A ranking's loss is the sum of its N costs,
so its weight is a product along a path through the subsets.
"""

import math
from decimal import Decimal
from typing import Self

import jax.numpy as jnp
from jax import Array, lax

from jaxsleep.game.errors import TooLargeError
from jaxsleep.game.learner import Guarantee
from jaxsleep.game.parameters import Real, parameter
from jaxsleep.game.rounds import Feedback, Game, Round
from jaxsleep.game.sums import Sum
from jaxsleep.learners.mixing import MixingLearner
from jaxsleep.learners.subset_layers import Layer, subset_layers
from jaxsleep.learners.weights import (
    exp4_rate,
    exp4_regret,
    hedge_rate,
    hedge_regret,
    loss_estimates,
    normalised,
    oblivious,
    with_exploration,
)

MOST_ACTIONS = 20


class OverRankings(MixingLearner):
    """Exponential weights on rankings. The state is cost(R, a), layer by layer."""

    eta: Real = parameter()

    def init(self, game: Game) -> list[Sum]:
        return [Sum.zeros(layer.members.shape) for layer in subset_layers(game.num_actions)]

    def chances(self, state: list[Sum], round: Round) -> Array:
        layers = subset_layers(len(state))
        # Upwards: log back(R), the total weight of R's orders, and the chance that a is first among them.
        log_back, firsts = jnp.zeros(1), []
        for layer, costs in zip(layers, state, strict=True):
            logs = log_back[layer.rests] - jnp.clip(self.eta * costs.value, -1e30, 1e30)
            largest = lax.stop_gradient(logs.max(axis=0))
            weights = jnp.exp(logs - largest)
            log_back = largest + jnp.log(total := weights.sum(axis=0))
            firsts.append(weights / total)
        # Downwards: the chance of leaving R. An action is played if it is placed while all the awake are left.
        left, played = jnp.ones(1), jnp.zeros(len(state))
        for layer, first in zip(layers[::-1], firsts[::-1], strict=True):
            placed = left * first
            played += jnp.where(_hold_awake(layer, round), placed, 0).ravel()[layer.by_member].sum(axis=1)
            left = placed.ravel()[layer.by_rest].sum(axis=0)
        return normalised(played[round.ids], round)

    def charge(self, state: list[Sum], round: Round, losses: Array, chances: Array) -> list[Sum]:
        # Every ranking pays once a round, so a common shift changes nothing but keeps the good ones' costs small.
        centred = losses - lax.stop_gradient(jnp.sum(chances * losses))
        by_action = round.by_action(centred, len(state))
        return [
            costs.add(jnp.where(_hold_awake(layer, round), by_action[layer.members], 0))
            for layer, costs in zip(subset_layers(len(state)), state, strict=True)
        ]

    def check_fit(self, game: Game) -> None:
        if (n := game.num_actions) > MOST_ACTIONS:
            raise TooLargeError(
                f"{type(self).__name__} would need {Decimal(n * 2 ** (n + 4)) / 2**30:.3g} GiB of memory for each "
                f"seed with {n} actions. It takes at most {MOST_ACTIONS}; use HATT, Level or Blend for more."
            )


def _hold_awake(layer: Layer, round: Round) -> Array:
    awake = jnp.where(round.awake, 1 << round.ids, 0).sum()
    return layer.sets & awake == awake


def _log_rankings(game: Game) -> float:
    return math.lgamma(game.num_actions + 1)


class RankingHedge(OverRankings):
    """Hedge over all N! rankings: no regret against any adversary, for up to 20 actions.

    Full feedback.

    Args:
        eta: The learning rate; by default √(8 ln N! / T), for regret at most √(T ln N! / 2).
    """

    feedback = "full"

    def learn(self, state: list[Sum], round: Round, feedback: Feedback, chances: Array) -> list[Sum]:
        return self.charge(state, round, feedback.losses, chances)

    def with_defaults(self, game: Game, horizon: int) -> Self:
        return self.fill(eta=hedge_rate(_log_rankings(game), horizon))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        return [
            Guarantee("Hoeffding's lemma", 1.0, hedge_regret(_log_rankings(game), float(self.eta), rounds))
        ]


class RankingEXP4(OverRankings):
    """EXP4 with all N! rankings as its experts, for up to 20 actions.

    Bandit feedback.

    Args:
        eta: The learning rate; by default √(2 ln N! / (KT)), for regret at most √(2KT ln N!).
        gamma: The probability of exploring uniformly.
    """

    gamma: Real = parameter(0.0, high=1.0)

    def chances(self, state: list[Sum], round: Round) -> Array:
        return with_exploration(super().chances(state, round), self.gamma, round)

    def learn(self, state: list[Sum], round: Round, feedback: Feedback, chances: Array) -> list[Sum]:
        return self.charge(state, round, loss_estimates(feedback, chances), chances)

    def with_defaults(self, game: Game, horizon: int) -> Self:
        return self.fill(eta=exp4_rate(_log_rankings(game), game.num_slots, horizon), gamma=0.0)

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        regret = exp4_regret(_log_rankings(game), game.num_slots, float(self.eta), float(self.gamma), rounds)
        return [Guarantee("EXP4's bound", 1.0, regret, oblivious(game))]
