"""A lower bound from groups of rounds: a ranking loses at least each group's own optimum.

Only a *contender*, which somewhere in the group does better than its round's worst, needs a place; the rest go
last. So a run of rounds with few contenders can be solved exactly. The bound depends much on where the runs are
cut, so the cuts are moved by hill climbing.
"""

import bisect
import itertools

import numpy as np

from jaxsleep.hindsight.budget import Budget
from jaxsleep.hindsight.exact import exact_seconds, solve_exactly
from jaxsleep.hindsight.instance import Instance, reduce


class Groups:
    """The best way found so far to cut the rounds, taken in a given order, into runs."""

    def __init__(self, instance: Instance, rounds: np.ndarray, budget: Budget) -> None:
        self.instance, self.budget = instance.renumbered(rounds), budget
        contends = -self.instance.losses > self.instance.least(-self.instance.losses)
        self._contenders = self.instance.ids[contends].tolist()
        self._edges = np.searchsorted(self.instance.rounds[contends], np.arange(len(rounds) + 1)).tolist()
        self._optima: dict[tuple[int, int], float] = {}
        self.cuts, self.bound, self.is_greedy = [0, len(rounds)], 0.0, True

    def cut_greedily(self, most_actions: int) -> None:
        cuts = [0]
        while cuts[-1] < self.cuts[-1]:
            cuts.append(self._reach(cuts[-1], most_actions))
        self.is_greedy = (bound := self._total(cuts)) > self.bound or not self.bound
        if self.is_greedy:
            self.cuts, self.bound = cuts, bound

    def move_cuts(self, most_actions: int, sweeps: int, order: np.ndarray) -> None:
        """Try new pairs of runs at random. What `order` loses on a run is the most that it can prove."""
        generator, ceilings = (
            np.random.default_rng(most_actions),
            np.cumsum([0, *self.instance.paid_by(order)]),
        )
        for _ in range(sweeps * len(self.cuts)):
            if not self.budget.affords(1e-4):
                return
            first = generator.integers(len(self.cuts) - 1)
            start = self.cuts[first]
            farthest = self._reach(start, most_actions)
            middle = farthest if generator.random() < 0.3 else int(generator.integers(start, farthest)) + 1
            last = bisect.bisect_right(self.cuts, self._reach(middle, most_actions)) - 1
            end, old = self.cuts[last], self._total(self.cuts[first : last + 1])
            if end < middle or old >= ceilings[end] - ceilings[start]:
                continue
            new = sorted({start, middle, end})
            if self._total(new[:2]) + ceilings[end] - ceilings[middle] >= old and self._total(new) >= old:
                self.cuts[first : last + 1], self.bound = new, self.bound + self._total(new) - old

    def _reach(self, start: int, most_actions: int) -> int:
        """The end of the longest run from `start` with so few contenders. One round alone is always easy."""
        contenders = set()
        for round in range(start, self.cuts[-1]):
            contenders.update(self._contenders[self._edges[round] : self._edges[round + 1]])
            if len(contenders) > most_actions and round > start:
                return round
        return self.cuts[-1]

    def _total(self, cuts: list[int]) -> float:
        runs = list(itertools.pairwise(cuts))
        for run in runs:
            if run not in self._optima:
                self._optima[run] = self._optimum(np.arange(*run))
        return sum(self._optima[run] for run in runs)

    def _optimum(self, rounds: np.ndarray) -> float:
        """The run's optimum, or less if the budget runs out."""
        if len(rounds) == 1 or not self.budget.affords(2e-3 + 5e-6 * len(rounds)):
            return 0.0
        paid, parts = reduce(self.instance.part(self.instance.cells_of(rounds)))
        open_parts = [part for part in parts if part.num_actions > 1]
        affordable = (part for part in open_parts if self.budget.affords(exact_seconds(part.num_actions)))
        return paid + sum(part.loss_of(solve_exactly(part)) for part in affordable)
