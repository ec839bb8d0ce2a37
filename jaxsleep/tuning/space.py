"""Some of a match's parameters as one vector, and the unconstrained coordinates in which they are moved.

A positive parameter is moved by its logarithm, a bounded one by its logit, and one with no limits as it is.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.parameters import Range
from jaxsleep.simulation.match import Match

Role = Literal["learner", "adversary"]
WIDE = 1e6  # A limit this far out is no limit.
EDGE = 1e-6  # How near a coordinate comes to an end of the range, as a share of a bounded one.


class Axis(NamedTuple):
    role: Role
    name: str
    shape: tuple[int, ...]
    allowed: Range


@dataclasses.dataclass(frozen=True)
class Space:
    """A *vector* holds the parameters' values, and a *point* their coordinates. Both may have leading axes."""

    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, match: Match, names: Iterable[tuple[Role, str]]) -> "Space":
        found = ((role, getattr(match, role).numeric()[name]) for role, name in names)
        return cls(tuple(Axis(role, each.name, np.shape(each.value), each.allowed) for role, each in found))

    @property
    def size(self) -> int:
        return sum(math.prod(axis.shape) for axis in self.axes)

    def vector(self, match: Match) -> Array:
        values = [getattr(match, axis.role).numeric()[axis.name].value for axis in self.axes]
        return jnp.concatenate([jnp.ravel(value) for value in values] or [jnp.zeros(0)])

    def split(self, vector: Any) -> dict[Axis, Any]:
        edges = itertools.pairwise(np.cumsum([0, *(math.prod(axis.shape) for axis in self.axes)]))
        return {
            axis: vector[..., start:stop].reshape((*vector.shape[:-1], *axis.shape))
            for axis, (start, stop) in zip(self.axes, edges, strict=True)
        }

    def place(self, match: Match, vector: Any) -> Match:
        """The match with these values."""
        values = self.split(vector)
        learner, adversary = (
            getattr(match, role).with_values(
                {axis.name: x for axis, x in values.items() if axis.role == role}
            )
            for role in ("learner", "adversary")
        )
        return dataclasses.replace(match, learner=learner, adversary=adversary)

    @property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's lowest and highest value, which are infinite where there is no limit."""
        sizes = [math.prod(axis.shape) for axis in self.axes]
        low, high = (np.repeat([axis.allowed[end] for axis in self.axes], sizes) for end in (0, 1))
        return np.where(low <= -WIDE, -np.inf, low), np.where(high >= WIDE, np.inf, high)

    @functools.partial(jax.jit, static_argnums=0)
    def point(self, vector: Array, edge: float = EDGE) -> Array:
        """The coordinates of the values. One at an end of its range is first moved in by `edge`."""
        has_low, has_high, low, high = self._limits()
        least = edge * np.where(has_low & has_high, high - low, 1)
        above, below = (jnp.log(jnp.where(gap > 0, gap, least)) for gap in (vector - low, high - vector))
        return jnp.where(has_low | has_high, has_low * above - has_high * below, vector)

    @functools.partial(jax.jit, static_argnums=0)
    def values(self, point: Array) -> Array:
        has_low, has_high, low, high = self._limits()
        far = jnp.exp(jnp.clip(jnp.where(has_low, point, -point), -60, 60))
        one_sided = jnp.where(has_low, low + far, jnp.where(has_high, high - far, point))
        between = jnp.clip(low + (high - low) * jax.nn.sigmoid(point), low, high)
        return jnp.where(has_low & has_high, between, one_sided)

    @functools.partial(jax.jit, static_argnums=0)
    def stretch(self, point: Array) -> Array:
        """The slope of each value in its own coordinate."""
        return jax.jvp(self.values, (point,), (jnp.ones_like(point),))[1]

    def _limits(self) -> tuple[np.ndarray, ...]:
        low, high = self.ends
        return np.isfinite(low), np.isfinite(high), *np.nan_to_num([low, high], posinf=0, neginf=0)
