"""Random choices from uniform numbers."""

import chex
import jax.numpy as jnp
from jax import Array

FAN_OUT = 16


def sample(weights: Array, draw: Array) -> Array:
    """An index chosen in proportion to `weights`, by inverting their running sum at the uniform `draw`.

    An index of weight 0 is never chosen. Weights that are all 0, infinite or NaN give -1, which the
    simulator reports.
    """
    chex.assert_rank([weights, draw], [1, 0])
    return _locate(jnp.asarray(weights, float), draw)[0]


def _locate(weights: Array, position: Array) -> tuple[Array, Array]:
    """The index whose share of (0, 1) holds `position`, and the relative position inside that share."""
    if len(weights) > FAN_OUT:
        # Choose a group and then a member, so that the compiled code stays short at any length.
        padded = jnp.pad(weights, (0, -len(weights) % FAN_OUT))
        group, position = _locate(padded.reshape(-1, FAN_OUT).sum(axis=1), position)
        member, position = _locate(padded[FAN_OUT * jnp.maximum(group, 0) + jnp.arange(FAN_OUT)], position)
        return jnp.where(group < 0, -1, FAN_OUT * group + member), position

    total = weights.sum()
    target = position * total
    index, start, width, below = jnp.array(-1), total, total, jnp.zeros_like(total)
    for candidate, weight in enumerate(weights):
        reached = (weight > 0) & (below <= target)
        index = jnp.where(reached, candidate, index)
        start, width = jnp.where(reached, below, start), jnp.where(reached, weight, width)
        below += weight
    margin = jnp.finfo(total.dtype).eps
    return jnp.where(total < jnp.inf, index, -1), jnp.clip((target - start) / width, margin, 1 - margin)


def sample_uniform(count: Array | int, draw: Array) -> Array:
    """A uniform index below `count`."""
    return (draw * count).astype(int)


def places(scores: Array) -> Array:
    """Each entry's 0-based place from the highest score down, with ties to the lower index."""
    index = jnp.arange(len(scores))
    rival, own = scores[:, None], scores[None, :]
    return ((rival > own) | ((rival == own) & (index[:, None] < index[None, :]))).sum(axis=0)
