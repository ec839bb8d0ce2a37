"""The best-ranking problem on the host, and the reductions that shrink it."""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np


@dataclasses.dataclass(frozen=True)
class Instance:
    """Awake cells, sorted by round and then by action. Both are numbered from 0, with no gaps.

    Attributes:
        actions: What each id is called in the instance that this one was cut from.
    """

    rounds: np.ndarray
    ids: np.ndarray
    losses: np.ndarray
    actions: np.ndarray

    @classmethod
    def of(cls, rounds: np.ndarray, ids: np.ndarray, losses: np.ndarray) -> "Instance":
        actions, ids = np.unique(ids, return_inverse=True)
        return cls(np.cumsum(np.diff(rounds, prepend=rounds[:1]) != 0), ids, losses, actions)

    @property
    def num_actions(self) -> int:
        return len(self.actions)

    @functools.cached_property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.rounds, prepend=-1))

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.ids))

    @functools.cached_property
    def whole(self) -> bool:
        return bool((self.losses == self.losses.round()).all())

    def least(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the least of the values in its round."""
        return np.minimum.reduceat(values, self.starts)[self.rounds]

    def cells_of(self, rounds: np.ndarray) -> np.ndarray:
        sizes = self.sizes[rounds]
        return np.repeat(self.starts[rounds] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def part(self, cells: np.ndarray) -> "Instance":
        return Instance.of(self.rounds[cells], self.ids[cells], self.losses[cells])

    def renumbered(self, rounds: np.ndarray) -> "Instance":
        """The same problem with its rounds in another order."""
        return self.part(self.cells_of(rounds))

    def paid_by(self, order: np.ndarray) -> np.ndarray:
        """What a ranking loses in each round."""
        places = np.argsort(order)[self.ids]
        return self.losses[places == self.least(places)]

    def loss_of(self, order: np.ndarray) -> float:
        return float(self.paid_by(order).sum())

    def merged(self) -> "Instance":
        """The same problem with one round for each awake set, where that set first came."""
        first = np.arange(len(self.starts))
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            sets = self.ids[self.starts[alike, None] + np.arange(size)].view(f"V{size * self.ids.itemsize}")
            _, earliest, inverse = np.unique(sets.ravel(), return_index=True, return_inverse=True)
            first[alike] = alike[earliest][inverse]
        targets = np.arange(len(self.ids)) + (self.starts[first] - self.starts)[self.rounds]
        kept = first[self.rounds] == self.rounds
        summed = Instance.of(
            self.rounds[kept], self.ids[kept], np.bincount(targets, self.losses, len(kept))[kept]
        )
        return dataclasses.replace(summed, actions=self.actions)

    def tiers(self) -> np.ndarray:
        """A number for each action, such that none ever loses more than one of a later tier in the same round.

        The tiers are the strongly connected components of "lost less than, in some round".
        """
        from scipy.sparse import coo_array, csgraph

        order = np.lexsort((self.losses, self.rounds))
        ids, losses, new_round = self.ids[order], self.losses[order], np.diff(self.rounds, prepend=-1) != 0
        # Each step up in a round's losses is a node, which spares an edge for every pair across it.
        steps = self.num_actions + np.cumsum(new_round | (np.diff(losses, prepend=0) != 0))
        above_least = losses > self.least(losses)
        below_most = -losses > self.least(-losses)
        tails = np.concatenate([ids[below_most], steps[above_least]])
        heads = np.concatenate([steps[below_most] + 1, ids[above_least]])
        graph = coo_array((np.ones(len(tails), bool), (tails, heads)), shape=(steps[-1] + 1,) * 2)
        _, labels = csgraph.connected_components(graph, connection="strong")
        # SciPy finds components in reverse topological order, but does not promise to.
        return -labels[: self.num_actions] * (labels[tails] >= labels[heads]).all()


def reduce(instance: Instance) -> tuple[float, list[Instance]]:
    """A loss that every ranking pays, and independent parts from the top down. Other actions go last.

    Sorting a ranking by tier never adds loss, so a round matters only to its earliest tier.
    """
    paid, parts, pending = 0.0, [], [dataclasses.replace(instance, actions=np.arange(instance.num_actions))]
    while pending:
        part = pending.pop()
        if part.num_actions == 1:
            paid += part.losses.sum()
            parts.append(part)
            continue
        part = part.merged()
        least = part.least(part.losses)
        paid += least[part.starts].sum()
        part = dataclasses.replace(part, losses=part.losses - least)
        tiers = part.tiers()
        if tiers.min() == tiers.max():
            parts.append(part)
        else:
            pending.extend(reversed(list(_split(part, tiers))))
    return float(paid), parts


def _split(instance: Instance, tiers: np.ndarray) -> Iterator[Instance]:
    by_cell = tiers[instance.ids]
    kept = np.flatnonzero(by_cell == instance.least(by_cell))
    kept = kept[np.argsort(by_cell[kept], kind="stable")]
    for cells in np.split(kept, np.flatnonzero(np.diff(by_cell[kept])) + 1):
        part = instance.part(cells)
        yield dataclasses.replace(part, actions=instance.actions[part.actions])
