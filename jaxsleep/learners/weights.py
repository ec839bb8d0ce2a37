"""Weights, estimates and bounds that many learners share."""

import math

import jax.numpy as jnp
from jax import Array

from jaxsleep.game.learner import quotient
from jaxsleep.game.rounds import Feedback, Game, Round
from jaxsleep.game.sums import Sum


def exponential_weights(losses: Sum, eta: Array) -> Array:
    """exp(-η × loss), scaled so the largest is 1. Kept as a loss, a weight that underflows can recover."""
    return jnp.exp(-eta * losses.behind_least())


def awake_chances(losses: Array, eta: Array | float, round: Round) -> Array:
    """`[K]` probabilities in proportion to exp(-η × loss) over the awake slots."""
    behind = jnp.where(round.awake, losses - jnp.where(round.awake, losses, jnp.inf).min(), 0)
    return normalised(jnp.exp(-eta * behind), round)


def normalised(weights: Array, round: Round) -> Array:
    """`[K]` probabilities in proportion to the awake slots' weights, or uniform if those are all 0."""
    weights = jnp.where(round.awake, weights, 0)
    weights = jnp.where(weights.max() == 0, round.awake, weights)
    return weights / weights.sum()


def with_exploration(chances: Array, gamma: Array, round: Round) -> Array:
    return (1 - gamma) * chances + gamma * round.awake / round.num_awake


def loss_estimates(feedback: Feedback, chances: Array) -> Array:
    """`[K]` importance-weighted losses: 0, except in the slot that was played."""
    estimate = importance_weighted(feedback.loss, chances[feedback.slot])
    return jnp.where(jnp.arange(len(chances)) == feedback.slot, estimate, 0)


def importance_weighted(loss: Array, probability: Array) -> Array:
    """The unbiased estimate of a loss that is seen with the given probability."""
    # Far below any chance that a draw can resolve, the floor only keeps the sums finite.
    return loss / jnp.maximum(probability, 1e-28)


def hedge_ratio(eta: float) -> float:
    """c(η) = η / (1 - e^-η), the factor on L* in Lemma 1."""
    return eta / -math.expm1(-eta) if eta > 0 else 1.0


def hedge_overhead(log_choices: float, eta: float) -> float:
    """ln(choices) / (1 - e^-η), the additive term in Lemma 1."""
    return quotient(log_choices, -math.expm1(-eta))


def hedge_rate(log_choices: float, horizon: int) -> float:
    """The η that minimises `hedge_regret`."""
    return math.sqrt(8 * log_choices / horizon)


def hedge_regret(log_choices: float, eta: float, rounds: int) -> float:
    """Hedge's regret by Hoeffding's lemma."""
    return quotient(log_choices, eta) + eta * rounds / 8


def exp4_rate(log_choices: float, num_arms: int, horizon: int) -> float:
    """The η that minimises `exp4_regret` at γ = 0."""
    return math.sqrt(2 * log_choices / (num_arms * horizon))


def exp4_regret(log_choices: float, num_arms: int, eta: float, gamma: float, rounds: int) -> float:
    return quotient(log_choices, eta) + quotient(eta * num_arms * rounds, 2 * (1 - gamma)) + gamma * rounds


def oblivious(game: Game) -> dict[str, bool]:
    return {"an oblivious adversary": not game.adaptive}
