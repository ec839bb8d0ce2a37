"""Random choices from uniform numbers."""

import chex
import jax.numpy as jnp
from jax import Array, lax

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
        size = _group_size(len(weights))
        groups = jnp.pad(weights, (0, -len(weights) % size)).reshape(-1, size)
        group, position = _locate(groups.sum(axis=1), position)
        members = lax.dynamic_index_in_dim(groups, group, keepdims=False, allow_negative_indices=False)
        member, position = _locate(members, position)
        return jnp.where(group < 0, -1, size * group + member), position

    total = weights.sum()
    index, left = jnp.array(-1), (target := position * total)
    for candidate, weight in enumerate(jnp.unstack(weights)):
        index, left = jnp.where((weight > 0) & (left >= 0), candidate, index), left - weight
    start, margin = jnp.where(jnp.arange(len(weights)) < index, weights, 0).sum(), jnp.finfo(total.dtype).eps
    inside = jnp.clip((target - start) / weights[index], margin, 1 - margin)
    return jnp.where(total < jnp.inf, index, -1), inside


def _group_size(count: int) -> int:
    """The size that leaves the fewest groups, members and padding to handle."""
    return min(range(2, FAN_OUT + 1), key=lambda size: count / size + size + -count % size)


def sample_uniform(count: Array | int, draw: Array) -> Array:
    """A uniform index below `count`."""
    return (draw * count).astype(int)


def places(scores: Array) -> Array:
    """Each entry's 0-based place from the highest score down, with ties to the lower index."""
    index = jnp.arange(len(scores))
    rival, own = scores[:, None], scores[None, :]
    return ((rival > own) | ((rival == own) & (index[:, None] < index[None, :]))).sum(axis=0)
