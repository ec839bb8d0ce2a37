"""Where HOPP's Hedges sit: in a round's slots, and in its tables."""

import functools
import itertools
import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array


class Duels(NamedTuple):
    """Every pair of K seats, and every *duel* between two disjoint pairs.

    Four seats a < b < c < d hold three duels. The *first* side of a duel is the pair that holds a.

    Attributes:
        pairs: `[C(K,2), 2]` seats, in the order of `subset_rank`.
        quartets: `[C(K,4), 4]` seats. Duels 3q to 3q + 2 set ab, ac and ad against the rest of quartet q.
        of_pair: `[C(K,2), C(K-2,2)]`, the duels that each pair fights.
        is_first: For each of those, whether the pair is the first side.
        pairs_of_seat: `[K, K-1]`, the pairs that hold each seat.
    """

    pairs: np.ndarray
    quartets: np.ndarray
    of_pair: np.ndarray
    is_first: np.ndarray
    pairs_of_seat: np.ndarray


@functools.cache
def duels_among(num_seats: int) -> Duels:
    pairs, quartets = _subsets(num_seats, 2), _subsets(num_seats, 4)
    sides = quartets[:, [[[0, 1], [2, 3]], [[0, 2], [1, 3]], [[0, 3], [1, 2]]]]
    pair_of_side = (sides[..., 1] * (sides[..., 1] - 1) // 2 + sides[..., 0]).ravel()
    by_pair = np.argsort(pair_of_side, kind="stable").reshape(len(pairs), math.comb(max(num_seats - 2, 0), 2))
    pairs_of_seat = np.argsort(pairs.ravel(), kind="stable").reshape(num_seats, num_seats - 1) // 2
    # Not int64: JAX remembers its conversion of such an array, even across a change of precision.
    of_pair, is_first = (by_pair // 2).astype(np.int32), by_pair % 2 == 0
    return Duels(pairs, quartets, of_pair, is_first, pairs_of_seat.astype(np.int32))


def _subsets(num_seats: int, size: int) -> np.ndarray:
    subsets = np.array(list(itertools.combinations(range(num_seats), size)), np.int32).reshape(-1, size)
    return subsets[np.lexsort(subsets.T)]


def binomial(n: Array, k: int) -> Array:
    """C(n, k), built up by exact divisions."""
    result = n
    for factor in range(1, k):
        result = result * (n - factor) // (factor + 1)
    return result


def subset_rank(*ascending: Array) -> Array:
    """A subset's position among all subsets of its size, from its members in ascending order."""
    return sum((binomial(member, index + 1) for index, member in enumerate(ascending)), jnp.array(0))
