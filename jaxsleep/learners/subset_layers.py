"""The subsets of N actions by size, with the look-ups that a recursion over them needs."""

import functools
from typing import NamedTuple

import numpy as np


class Layer(NamedTuple):
    """The C sets R of one size k. A *cell* is a set with one of its members a, and cells form a `[k, C]` array.

    Attributes:
        sets: `[C]` bit masks.
        members: `[k, C]`, each cell's a.
        rests: `[k, C]`, where R - a is in the layer below.
        by_member: `[N, ...]`, the flat positions of each action's cells.
        by_rest: `[N - k + 1, ...]`, the flat positions of the cells that lead to each set of the layer below.
    """

    sets: np.ndarray
    members: np.ndarray
    rests: np.ndarray
    by_member: np.ndarray
    by_rest: np.ndarray


@functools.cache
def subset_layers(num_actions: int) -> list[Layer]:
    """The layers of sizes 1 to N."""
    everything = np.arange(2**num_actions)
    layers, below = [], everything[:1]
    for size in range(1, num_actions + 1):
        sets = everything[np.bitwise_count(everything) == size]
        members = np.nonzero((sets[:, None] >> np.arange(num_actions)) & 1)[1].reshape(-1, size).T
        rests = np.searchsorted(below, sets - (1 << members))
        by_member = np.argsort(members, axis=None, kind="stable").reshape(num_actions, -1)
        by_rest = np.argsort(rests, axis=None, kind="stable").reshape(len(below), -1).T
        layers.append(Layer(*(part.astype(np.int32) for part in (sets, members, rests, by_member, by_rest))))
        below = sets
    return layers
