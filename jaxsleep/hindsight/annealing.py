"""Good rankings, by moving one action at a time."""

import functools
from collections.abc import Callable

import numpy as np

from jaxsleep.hindsight.budget import Budget
from jaxsleep.hindsight.instance import Instance

CACHED_CELLS = 10**7


def first_guess(instance: Instance) -> np.ndarray:
    """The actions by how much they lose compared with their rounds' means."""
    means = np.add.reduceat(instance.losses, instance.starts) / instance.sizes
    excess = np.bincount(instance.ids, instance.losses - means[instance.rounds])
    return np.argsort(excess / (np.bincount(instance.ids) + 1), kind="stable")


def anneal(instance: Instance, order: np.ndarray, sweeps: int, budget: Budget) -> np.ndarray:
    """The best order met while re-inserting each action at a random place, with ever less tolerance of loss."""
    generator, meetings = np.random.default_rng(sweeps), _meetings(instance)
    places, excess, best, least = np.argsort(order), 0.0, order, 0.0
    unit = np.median(instance.losses[instance.losses > 0]) if instance.losses.any() else 1.0
    for temperature in [*np.geomspace(0.4, 0.04, sweeps) * unit, 0, 0]:
        for action in generator.permutation(instance.num_actions):
            own, rivals, starts = meetings(action)
            if not budget.affords(3e-5 + 2e-8 * (len(rivals) + 2 * len(places))):
                return np.argsort(places) if excess < least else best
            old = places[action]
            places -= places > old
            # Where the action is above a round's top rival, its own loss replaces that rival's.
            top, cell = np.divmod(
                np.minimum.reduceat(places[instance.ids[rivals]] * len(instance.ids) + rivals, starts),
                len(instance.ids),
            )
            costs = np.cumsum(np.bincount(top, own - instance.losses[cell], len(places))[::-1])[::-1]
            new = np.argmin(costs - temperature * generator.gumbel(size=len(costs)))
            places += places >= new
            places[action], excess = new, excess + costs[new] - costs[old]
        if excess < least:
            best, least = np.argsort(places), excess
    return best


def _meetings(instance: Instance) -> Callable[[int], tuple[np.ndarray, np.ndarray, np.ndarray]]:
    by_action = np.argsort(instance.ids, kind="stable")
    by_action = by_action[instance.sizes[instance.rounds[by_action]] > 1]
    edges = np.searchsorted(instance.ids[by_action], np.arange(instance.num_actions + 1))

    def meetings(action: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The action's losses where it has rivals, those rivals' cells, and where each round's cells start."""
        own = by_action[edges[action] : edges[action + 1]]
        cells, counts = instance.cells_of(instance.rounds[own]), instance.sizes[instance.rounds[own]] - 1
        return instance.losses[own], cells[instance.ids[cells] != action], np.cumsum(counts) - counts

    return functools.cache(meetings) if np.sum(instance.sizes**2) <= CACHED_CELLS else meetings
