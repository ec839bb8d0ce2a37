"""Hedge (Freund and Schapire, 1997)."""

import math
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.errors import InputError
from jaxsleep.game.learner import Guarantee, Learner, require_no_sleeping
from jaxsleep.game.parameters import Range, Real, as_floats, parameter
from jaxsleep.game.rounds import Feedback, Game, Round
from jaxsleep.game.sampling import sample
from jaxsleep.game.sums import Sum
from jaxsleep.learners.weights import (
    exponential_weights,
    hedge_overhead,
    hedge_rate,
    hedge_ratio,
    hedge_regret,
)


class Hedge(Learner):
    """Play each action in proportion to exp(-η × its total loss).

    Full feedback, and nothing may sleep. The state is each action's total loss.

    Args:
        eta: The learning rate; by default √(8 ln N / T), for regret at most √(T ln N / 2).
        epsilon: In place of `eta`, for weights (1 - ε)^loss. It sets η = -ln(1 - ε).

    >>> Hedge(epsilon=0.5)
    Hedge(eta=0.6931)
    """

    feedback = "full"
    eta: Real = parameter()

    def __init__(self, eta: Real = None, *, epsilon: Real = None) -> None:
        if epsilon is not None:
            if eta is not None:
                raise InputError("Hedge takes eta or epsilon, not both: epsilon sets eta = -ln(1 - epsilon).")
            if callable(epsilon):
                raise InputError("Hedge's epsilon must be a number. Give the schedule as eta.")
            epsilon = as_floats(epsilon)
            Range(0.0, 1.0, ndim=0).check("Hedge's epsilon", epsilon)
            if isinstance(epsilon, np.ndarray) and epsilon == 1:
                raise InputError("Hedge's epsilon is 1, which makes eta infinite. Use a value below 1.")
            eta = -(np if isinstance(epsilon, np.ndarray) else jnp).log1p(-epsilon)
        self.eta = eta

    def init(self, game: Game) -> Sum:
        return Sum.zeros(game.num_actions)

    def act(self, state: Sum, round: Round, draws: Array) -> tuple[Array, Array]:
        weights = exponential_weights(state, self.eta)
        return sample(weights, draws[0]), weights

    def update(self, state: Sum, round: Round, feedback: Feedback, memo: Array) -> Sum:
        return state.add(feedback.losses)

    def probabilities(self, state: Sum, round: Round, memo: Array) -> Array:
        return memo / memo.sum()

    def check_fit(self, game: Game) -> None:
        require_no_sleeping(self, game)

    def with_defaults(self, game: Game, horizon: int) -> Self:
        return self.fill(eta=hedge_rate(math.log(game.num_actions), horizon))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        eta, log_n = float(self.eta), math.log(game.num_actions)
        return [
            Guarantee("Lemma 1", hedge_ratio(eta), hedge_overhead(log_n, eta), against="action"),
            Guarantee("Hoeffding's lemma", 1.0, hedge_regret(log_n, eta, rounds), against="action"),
        ]
