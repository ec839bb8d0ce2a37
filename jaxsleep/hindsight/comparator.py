"""The contract of a comparator, and the two that pick one action or one expert."""

import abc
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxsleep.game.rounds import Game, PyTree, Round
from jaxsleep.game.sums import Sum


class Comparator(eqx.Module):
    """Pure functions of one seed that watch the rounds go by and can report at any time."""

    game: Game = eqx.field(static=True)

    @abc.abstractmethod
    def init(self, given: PyTree) -> PyTree:
        """The tally before the first round. `given` is whatever was handed in for this seed."""

    @abc.abstractmethod
    def add(self, tally: PyTree, round: Round, losses: Array) -> PyTree:
        """The tally with one more round."""

    @abc.abstractmethod
    def report(self, tally: PyTree) -> PyTree:
        """What the tally says of the rounds so far."""


class BestLoss(NamedTuple):
    """Proved limits on L*."""

    lower: Sum
    upper: Sum


class BestAction(Comparator):
    """The least total loss of one action, where nothing sleeps."""

    def init(self, given: None) -> Sum:
        return Sum.zeros(self.game.num_actions)

    def add(self, tally: Sum, round: Round, losses: Array) -> Sum:
        return tally.add(losses)

    def report(self, tally: Sum) -> Sum:
        return tally.least()


class BestExpert(BestAction):
    """The least total loss of one expert. An expert who advises a distribution pays its mean loss."""

    def init(self, given: None) -> Sum:
        return Sum.zeros(self.game.num_experts)

    def add(self, tally: Sum, round: Round, losses: Array) -> Sum:
        assert round.advice is not None
        if round.advice.ndim == 1:
            return tally.add(losses[round.advice])
        return tally.add(jnp.sum(round.advice * losses, axis=1))
