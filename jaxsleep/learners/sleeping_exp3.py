"""Sleeping-EXP3 (Saha, Gaillard and Valko, 2020)."""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.parameters import Real, parameter
from jaxsleep.game.rounds import Feedback, Game, Round
from jaxsleep.game.sums import Sum
from jaxsleep.learners.mixing import MixingLearner
from jaxsleep.learners.weights import (
    awake_chances,
    importance_weighted,
)

# Nodes for ∫ f(u) du over u > 0, by the trapezoid rule in ln u. The error is below 10⁻⁷.
STEP = 0.5
NODES = np.exp(np.arange(-17, 3.5, STEP))


class Estimates(NamedTuple):
    """For each action, its total estimated loss and the number of rounds it was awake."""

    losses: Sum
    awake: Array


class SleepingEXP3(MixingLearner):
    """EXP3 within the awake set, dividing a loss by the action's chance of being played over all awake sets.

    Bandit feedback, for actions that wake independently of each other and of the past. That chance is worked
    out from how often each action has been awake, and λ_t is added to it. The defaults give regret
    O(N² √(T ln T)).

    Args:
        eta: The learning rate; by default √(ln N / (NT)).
        caution: ln(N/δ) in λ_t = min(2N √(2 caution / t) + 8N caution / (3t), 1); by default 2 ln T.
    """

    eta: Real = parameter()
    caution: Real = parameter(high=1e20)

    def init(self, game: Game) -> Estimates:
        return Estimates(Sum.zeros(game.num_actions), jnp.zeros(game.num_actions, int))

    def chances(self, state: Estimates, round: Round) -> Array:
        return awake_chances(state.losses.behind_least()[round.ids], self.eta, round)

    def learn(self, state: Estimates, round: Round, feedback: Feedback, chances: Array) -> Estimates:
        n, t = len(state.awake), round.t + 1.0
        awake, played = state.awake + round.mask(n), jnp.arange(n) == round.ids[feedback.slot]
        totals = state.losses.behind_least()
        relative_weights = jnp.exp(jnp.minimum(self.eta * (totals[round.ids[feedback.slot]] - totals), 60))
        chance = _chance_of_play(played, relative_weights, awake / t)
        bias = jnp.minimum(2 * n * jnp.sqrt(2 * self.caution / t) + 8 * n * self.caution / (3 * t), 1)
        return Estimates(state.losses.add(played * importance_weighted(feedback.loss, chance + bias)), awake)

    def with_defaults(self, game: Game, horizon: int) -> Self:
        n = game.num_actions
        return self.fill(eta=math.sqrt(math.log(n) / (n * horizon)), caution=2 * math.log(horizon))


def _chance_of_play(played: Array, relative_weights: Array, availability: Array) -> Array:
    """E[awake / Σ awake weights]. As 1/x = ∫ exp(-ux) du, the 2^N awake sets factor into a product."""
    asleep = jnp.where(played, 0, 1 - availability)[:, None]
    factors = asleep + availability[:, None] * jnp.exp(-relative_weights[:, None] * NODES)
    return STEP * jnp.sum(NODES * factors.prod(axis=0))
