"""Races won by strength, which may stay fixed, switch or drift."""

import abc

import jax
import jax.numpy as jnp
from jax import Array

from jaxsleep.adversaries.phases import phase_at
from jaxsleep.adversaries.race import Race, top_slots
from jaxsleep.game.parameters import Real, parameter, size, whole_number
from jaxsleep.game.rounds import PyTree, Round
from jaxsleep.game.sampling import sample


class PlackettLuceRace(Race):
    """Winners are drawn one after another, each in proportion to its strength among those left."""

    spread: Real = parameter(2.0, high=1e6)

    @abc.abstractmethod
    def abilities(self, state: PyTree, round: Round) -> Array:
        """`[K]` standard normal numbers. A slot's strength is exp(spread × ability)."""

    @property
    def num_finish_draws(self) -> int:
        return 1 if self.num_winners == 1 else self.num_slots

    def winners(self, state: PyTree, round: Round, count: Array | int, draws: Array) -> Array:
        log_strengths = jnp.where(round.awake, self.spread * self.abilities(state, round), -jnp.inf)
        if self.num_winners == 1:
            return jnp.arange(self.num_slots) == sample(
                jnp.exp(log_strengths - log_strengths.max()), draws[0]
            )
        # Sorting by log strength plus Gumbel noise draws the whole finishing order at once.
        return top_slots(log_strengths - jnp.log(-jnp.log(draws)), round, count)


class HorseRace(PlackettLuceRace):
    """A uniform field races each round, and winners follow fixed Plackett-Luce strengths.

    Args:
        num_actions: N.
        num_awake: The size of the field, or `(fewest, most)` for a size drawn uniformly each round.
        num_winners: Z, or `(fewest, most)` likewise.
        spread: The standard deviation of the normal log strengths. At 0 every race is a fair lottery.

    >>> HorseRace(num_actions=32, num_awake=8).game.num_slots
    8
    """

    def init(self, key: Array, horizon: Array) -> Array:
        return jax.random.normal(key, (self.num_actions,))

    def abilities(self, state: Array, round: Round) -> Array:
        return state[round.ids]


class SwitchingRace(PlackettLuceRace):
    """A horse race whose strengths are drawn afresh at even intervals over the horizon.

    Args:
        num_switches: How often they are redrawn. The other arguments are those of `HorseRace`.
    """

    num_switches: int = size(3)

    def __check_init__(self) -> None:
        whole_number("num_switches", self.num_switches, 0, 100_000)

    def init(self, key: Array, horizon: Array) -> tuple[Array, Array]:
        return jax.random.normal(key, (self.num_switches + 1, self.num_actions)), horizon

    def abilities(self, state: tuple[Array, Array], round: Round) -> Array:
        by_phase, horizon = state
        return by_phase[phase_at(round.t, horizon, len(by_phase)), round.ids]


class DriftingRace(PlackettLuceRace):
    """A horse race whose log strengths turn smoothly: a cos θ + b sin θ, for two normal vectors a and b.

    Args:
        turns: How many full turns θ makes over the horizon. A quarter turn ends at unrelated strengths, and a
            half turn reverses the order. The other arguments are those of `HorseRace`.
    """

    turns: Real = parameter(0.5, high=1e6)

    def init(self, key: Array, horizon: Array) -> tuple[Array, Array]:
        return jax.random.normal(key, (2, self.num_actions)), horizon

    def abilities(self, state: tuple[Array, Array], round: Round) -> Array:
        axes, horizon = state
        angle = 2 * jnp.pi * self.turns * (round.t / horizon)
        return axes[0, round.ids] * jnp.cos(angle) + axes[1, round.ids] * jnp.sin(angle)
