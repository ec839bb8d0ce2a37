"""Uniform play, the baseline that learns nothing."""

from jax import Array

from jaxsleep.game.learner import Guarantee, Learner
from jaxsleep.game.rounds import Feedback, Game, Round
from jaxsleep.game.sampling import sample_uniform


class Uniform(Learner):
    """Play a uniformly random awake action."""

    def init(self, game: Game) -> None:
        return None

    def act(self, state: None, round: Round, draws: Array) -> tuple[Array, None]:
        return sample_uniform(round.num_awake, draws[0]), None

    def update(self, state: None, round: Round, feedback: Feedback, memo: None) -> None:
        return None

    def probabilities(self, state: None, round: Round, memo: None) -> Array:
        return round.awake / round.num_awake

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        return [Guarantee("a 1/K chance of the round's best", 1.0, (1 - 1 / game.num_slots) * rounds)]
