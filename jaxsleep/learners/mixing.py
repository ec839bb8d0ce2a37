"""The form of every learner that works out its probabilities and then draws once."""

import abc
from typing import NamedTuple

from jax import Array

from jaxsleep.game.learner import Learner
from jaxsleep.game.rounds import Feedback, PyTree, Round
from jaxsleep.game.sampling import sample
from jaxsleep.game.sums import settled


class Choice(NamedTuple):
    state: PyTree
    chances: Array


class MixingLearner(Learner):
    """A learner that is written as `chances` and `learn`. Both get the state with its ledgers settled."""

    @abc.abstractmethod
    def chances(self, state: PyTree, round: Round) -> Array:
        """`[K]`, the probability of playing each slot."""

    @abc.abstractmethod
    def learn(self, state: PyTree, round: Round, feedback: Feedback, chances: Array) -> PyTree:
        """The state for the next round."""

    def act(self, state: PyTree, round: Round, draws: Array) -> tuple[Array, Choice]:
        chances = self.chances(state := settled(state), round)
        return sample(chances, draws[0]), Choice(state, chances)

    def update(self, state: PyTree, round: Round, feedback: Feedback, memo: Choice) -> PyTree:
        return self.learn(memo.state, round, feedback, memo.chances)

    def probabilities(self, state: PyTree, round: Round, memo: Choice) -> Array:
        return memo.chances
