"""Antithetic Gaussian smoothing: the gradient of F(u) = E[f(u + σε)], from runs at u + σε and u - σε."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsleep.simulation.draws import Stream, stream_keys, uniform
from jaxsleep.tuning.space import Space


@functools.partial(jax.jit, static_argnums=0)
def antithetic_pairs(space: Space, point: Array, width: Any, key: Array, seeds: Array) -> tuple[Array, Array]:
    """Each seed's ε, and the `[2, seeds, parameters]` coordinates on either side of the point."""
    keys = stream_keys(key, Stream.SMOOTHING, seeds)
    noise = jax.scipy.special.ndtri(uniform(keys, jnp.array(0), jnp.arange(space.size)[:, None]).T)
    return noise, point + width * jnp.stack([noise, -noise])


def smoothed_slopes(scores: Any, noise: Any, width: Any) -> Any:
    """Each seed's unbiased estimate of the gradient, from its two `[2, seeds]` values of f."""
    return (scores[0] - scores[1])[:, None] * noise / (2 * width)
