"""Level (Emamjomeh-Zadeh, Wei, Luo and Kempe, 2021, Algorithm 8)."""

import math

import jax.numpy as jnp
from jax import Array

from jaxsleep.game.learner import Guarantee, Learner
from jaxsleep.game.rounds import Feedback, Game, Round


class Level(Learner):
    """Play the awake action of lowest level, and raise its level when it loses.

    Bandit feedback and any losses. Ties go to the lowest id, and a fractional loss raises the level with
    probability equal to the loss. The state is each action's level.
    """

    def num_draws(self, game: Game) -> int:
        return 0 if game.binary else 1

    def init(self, game: Game) -> Array:
        return jnp.zeros(game.num_actions, int)

    def act(self, state: Array, round: Round, draws: Array) -> tuple[Array, Array]:
        return round.least(state[round.ids]), draws

    def update(self, state: Array, round: Round, feedback: Feedback, memo: Array) -> Array:
        lost = memo[0] < feedback.loss if len(memo) else feedback.loss == 1
        return state.at[round.ids[feedback.slot]].add(lost.astype(int))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        assumptions = {"binary losses or an oblivious adversary": game.binary or not game.adaptive}
        return [Guarantee("Theorem 13", game.num_actions, math.comb(game.num_actions, 2), assumptions)]
