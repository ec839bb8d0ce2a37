"""What all races share: a uniform field of awake actions, of which some win and the rest lose."""

import abc

import jax.numpy as jnp
from jax import Array, lax

from jaxsleep.game.adversary import Adversary
from jaxsleep.game.errors import InputError
from jaxsleep.game.parameters import size, whole_number
from jaxsleep.game.rounds import Game, PyTree, Round
from jaxsleep.game.sampling import places, sample_uniform

Count = int | tuple[int, int]
MOST_ACTIONS = 100_000  # A float32 draw picks among this many with a relative bias near 1%.


class Race(Adversary):
    """Each round wakes a uniform set of actions in a uniform order. Its winners lose 0 and the others 1.

    Args:
        num_actions: N.
        num_awake: The size of the field, or `(fewest, most)` for a size drawn uniformly each round.
        num_winners: Z, or `(fewest, most)` likewise.
    """

    num_actions: int = size()
    num_awake: Count = size()
    num_winners: Count = size(1)

    def __check_init__(self) -> None:
        whole_number("num_actions", self.num_actions, 1, MOST_ACTIONS)
        check_field(self.num_actions, self.num_awake, self.num_winners)

    @property
    def num_slots(self) -> int:
        return span(self.num_awake)[-1]

    @property
    def game(self) -> Game:
        sleeping = span(self.num_awake)[0] < self.num_actions
        return Game(self.num_actions, self.num_slots, sleeping, binary=True, winners=span(self.num_winners))

    @property
    def num_finish_draws(self) -> int:
        """How many uniform numbers `winners` needs."""
        return self.num_slots

    @property
    def _draw_counts(self) -> list[int]:
        varying = [len(span(count)) > 1 for count in (self.num_awake, self.num_winners)]
        return [*varying, self.num_slots * self.game.sleeping, self.num_finish_draws]

    @property
    def num_draws(self) -> int:
        return sum(self._draw_counts)

    @abc.abstractmethod
    def winners(self, state: PyTree, round: Round, count: Array | int, draws: Array) -> Array:
        """`[K]`, true in the `count` awake slots that win."""

    def deal(self, state: PyTree, t: Array, draws: Array) -> tuple[Round, Array, PyTree]:
        for_size, for_count, for_field, for_finish = lax.split(draws, [int(n) for n in self._draw_counts])
        ids = (
            uniform_field(self.num_actions, for_field) if self.game.sleeping else jnp.arange(self.num_actions)
        )
        round = Round(t, ids, _draw_count(self.num_awake, for_size))
        won = self.winners(state, round, _draw_count(self.num_winners, for_count), for_finish)
        return round, jnp.where(won, 0.0, 1.0), state


def uniform_field(num_actions: int, draws: Array) -> Array:
    """Distinct uniform actions, one for each draw, at a cost that does not grow with `num_actions`."""
    slots = jnp.arange(len(draws))
    picks = sample_uniform(num_actions - slots, draws)

    # Each pick counts among the actions still free, so it steps over every earlier pick that it reaches.
    def step_over(ids: Array, earlier: tuple[Array, Array]) -> tuple[Array, None]:
        slot, pick = earlier
        return ids + (ids > pick + jnp.where(slots > slot, -1, num_actions)), None

    unroll = 16 if len(draws) // 8 == 2 else 8  # JAX 0.12 does not vectorise this loop if it has two turns.
    return lax.scan(step_over, picks, (slots, picks), reverse=True, unroll=unroll)[0]


def top_slots(scores: Array, round: Round, count: Array | int) -> Array:
    """`[K]`, true in the `count` awake slots of highest score."""
    return places(jnp.where(round.awake, scores, -jnp.inf)) < count


def span(count: Count) -> range:
    return range(count[0], count[1] + 1) if isinstance(count, tuple) else range(count, count + 1)


def _draw_count(count: Count, draws: Array) -> Array | int:
    counts = span(count)
    return counts[0] + sample_uniform(len(counts), draws[0]) if len(counts) > 1 else counts[0]


def check_field(num_actions: int, num_awake: Count, num_winners: Count) -> None:
    fewest_awake = _check_count("num_awake", num_awake, 1, num_actions, "num_actions")
    _check_count("num_winners", num_winners, 0, fewest_awake, "the smallest field")


def _check_count(name: str, count: Count, low: int, high: int, limit: str) -> int:
    ends = [whole_number(name, end, low) for end in (count if isinstance(count, tuple) else (count, count))]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"{name} is {count}, but must be one integer or a pair (fewest, most).")
    if ends[1] > high:
        raise InputError(
            f"{name} is {count}, which is more than {limit}, {high}. Lower it to {high} or less."
        )
    return ends[0]
