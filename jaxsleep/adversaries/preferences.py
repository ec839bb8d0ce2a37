"""Races decided by a hidden order: a ranking, or a circle that no ranking fits."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsleep.adversaries.race import Race, top_slots
from jaxsleep.game.parameters import Real, parameter
from jaxsleep.game.rounds import Round


class PlantedRanking(Race):
    """The awake actions that a hidden ranking puts highest win, so L* = 0 without noise.

    Args:
        noise: The probability that a round's winners are uniform instead. The other arguments are those of
            `HorseRace`.
    """

    noise: Real = parameter(0.0, high=1.0)

    @property
    def num_finish_draws(self) -> int:
        return self.num_slots + 1

    def init(self, key: Array, horizon: Array) -> Array:
        return jax.random.permutation(key, self.num_actions)

    def winners(self, state: Array, round: Round, count: Array | int, draws: Array) -> Array:
        return top_slots(jnp.where(draws[-1] < self.noise, draws[:-1], state[round.ids]), round, count)


class CyclicPreferences(Race):
    """Rock-paper-scissors on N actions, which no ranking fits.

    The actions stand on a circle in a hidden order. The awake ones with the longest empty stretch behind them
    win, with ties broken uniformly. With two awake, each action beats the half of the circle ahead of it.
    The arguments are `num_actions`, `num_awake` and `num_winners`, as in `HorseRace`.
    """

    def init(self, key: Array, horizon: Array) -> Array:
        return jax.random.permutation(key, self.num_actions)

    def winners(self, state: Array, round: Round, count: Array | int, draws: Array) -> Array:
        stands = state[round.ids]
        behind = stands[None, :] - stands[:, None]
        behind = jnp.where(behind > 0, behind, behind + self.num_actions)
        stretch = jnp.where(round.awake[:, None], behind, self.num_actions).min(axis=0)
        longest = jnp.where(round.awake, stretch, 0).max()
        return top_slots((stretch - longest) + draws / 2, round, count)
