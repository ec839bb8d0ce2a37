"""Exponential weights, and the bound that every learner built from Hedges inherits."""

import math

import jax.numpy as jnp
from jax import Array

from jaxsleep.game.learner import quotient
from jaxsleep.game.sums import Sum


def exponential_weights(losses: Sum, eta: Array) -> Array:
    """exp(-η × loss), scaled so the largest is 1. Kept as a loss, a weight that underflows can recover."""
    return jnp.exp(-eta * losses.behind_least())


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
