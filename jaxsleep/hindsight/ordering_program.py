"""A lower bound from HiGHS.

x[i, j] says that i is above j. Each round spreads a unit of play over its actions, and an action can have no
more than it is above each rival. Integer x with no cycle of three is a ranking, and cycles are cut as they come.
"""

import numpy as np
from scipy import optimize, sparse

from jaxsleep.hindsight.budget import Budget
from jaxsleep.hindsight.instance import Instance

MOST_ACTIONS, MOST_MEETINGS, CUTS_AN_ACTION, TOLERANCE = 600, 200_000, 150, 1e-6


def bound_by_program(instance: Instance, target: float, budget: Budget) -> tuple[float, np.ndarray | None]:
    """The bound, which stops rising at `target`, and an order rounded from the last solution."""
    n, lower, order = instance.num_actions, 0.0, None
    if n > MOST_ACTIONS or np.sum(instance.sizes[instance.sizes > 2] ** 2) > MOST_MEETINGS:
        return lower, order
    program, integral = _Program(instance), False
    while lower < target * (1 - 1e-9) and budget.affords(0.01 + 2e-8 * program.num_rows**2):
        value, above = program.solve(integral, budget)
        lower = max(lower, np.ceil(value - TOLERANCE * max(value, 1)) if instance.whole else value)
        if above is None:
            break
        order = np.argsort(-above.sum(axis=1), kind="stable")
        if not program.cut_cycles(above):
            if integral or not budget.clocked:  # Branching has no estimate of its work.
                break
            integral = True
    return lower, order


class _Program:
    """The variables are x[i, j] for i < j, and then the play of each cell in a round of three or more."""

    def __init__(self, instance: Instance) -> None:
        n, ids = instance.num_actions, instance.ids
        self.pairs, self.column = np.triu_indices(n, 1), np.zeros((n, n), int)
        self.num_pairs = len(self.pairs[0])
        self.column[self.pairs] = self.column.T[self.pairs] = np.arange(self.num_pairs)
        duels, crowded = (
            instance.starts[instance.sizes == 2],
            np.flatnonzero(instance.sizes[instance.rounds] > 2),
        )
        margins = instance.losses[duels] - instance.losses[duels + 1]
        by_pair = np.bincount(self.column[ids[duels], ids[duels + 1]], margins, self.num_pairs)
        self.costs, self.constant = (
            np.append(by_pair, instance.losses[crowded]),
            instance.losses[duels + 1].sum(),
        )

        self.constraints: list[optimize.LinearConstraint] = []
        plays = self.num_pairs + np.arange(len(crowded))
        if len(crowded):
            rounds = np.unique(instance.rounds[crowded], return_inverse=True)[1]
            self._add(rounds, plays, np.ones(len(plays)), 1, 1)
            counts = instance.sizes[instance.rounds[crowded]]
            own, rival = np.repeat(ids[crowded], counts), ids[instance.cells_of(instance.rounds[crowded])]
            own, rival, plays = (part[own != rival] for part in (own, rival, np.repeat(plays, counts)))
            rows, columns = np.tile(np.arange(len(own)), 2), np.append(plays, self.column[own, rival])
            self._add(rows, columns, np.append(np.ones(len(own)), np.sign(own - rival)), -np.inf, own > rival)

    @property
    def num_rows(self) -> int:
        return sum(constraint.A.shape[0] for constraint in self.constraints)

    def solve(self, integral: bool, budget: Budget) -> tuple[float, np.ndarray | None]:
        """A lower bound, and the `[N, N]` solution if it was solved in time."""
        options = {"mip_rel_gap": 0} | ({"time_limit": max(budget.left, 0.01)} if budget.clocked else {})
        integrality = integral & (np.arange(len(self.costs)) < self.num_pairs)
        found = optimize.milp(
            self.costs, integrality=integrality, bounds=(0, 1), constraints=self.constraints, options=options
        )
        if not found.success:
            proved = found.mip_dual_bound if integral and found.status == 1 else None
            return (0.0 if proved is None else max(self.constant + proved, 0.0)), None
        above = np.zeros(self.column.shape)
        above[self.pairs], above.T[self.pairs] = found.x[: self.num_pairs], 1 - found.x[: self.num_pairs]
        return self.constant + found.fun, above

    def cut_cycles(self, above: np.ndarray) -> bool:
        """Add 0 ≤ x[i, j] + x[j, k] - x[i, k] ≤ 1 where it is most broken, and say whether any was."""
        triples = []
        for i in range(len(above)):
            later = slice(i + 1, None)
            broken = np.triu(
                abs(above[i, later, None] + above[later, later] - above[i, later] - 0.5) - 0.5, 1
            )
            j, k = np.nonzero(broken > TOLERANCE)
            worst = np.argsort(-broken[j, k], kind="stable")[:CUTS_AN_ACTION]
            triples.append(np.stack([np.full(len(worst), i), i + 1 + j[worst], i + 1 + k[worst]]))
        first, second, third = np.hstack(triples)
        if count := len(first):
            columns = np.concatenate(
                [self.column[first, second], self.column[second, third], self.column[first, third]]
            )
            self._add(np.tile(np.arange(count), 3), columns, np.repeat([1, 1, -1], count), 0, 1)
        return bool(count)

    def _add(
        self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, low: float, high: float | np.ndarray
    ) -> None:
        matrix = sparse.csr_array((values, (rows, columns)), shape=(rows.max() + 1, len(self.costs)))
        self.constraints.append(optimize.LinearConstraint(matrix, low, high))
