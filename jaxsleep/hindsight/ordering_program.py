"""A lower bound from HiGHS.

x[i, j] says that i is above j. Each round spreads a unit of play over its actions, and an action can have no
more than it is above each rival. Integer x with no cycle of three is a ranking, and cycles are cut as they come.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from jaxsleep.hindsight.budget import Budget
from jaxsleep.hindsight.instance import Instance

MOST_ACTIONS, MOST_MEETINGS, CUTS_AN_ACTION = 600, 200_000, 150
TOLERANCE, DUAL_TOLERANCE = 1e-6, 1e-7  # HiGHS's defaults, for integers and for each reduced cost.


def bound_by_program(instance: Instance, target: float, budget: Budget) -> tuple[float, np.ndarray | None]:
    """The bound, which stops rising at `target`, and an order rounded from the last solution."""
    n, lower, order = instance.num_actions, 0.0, None
    if n > MOST_ACTIONS or np.sum(instance.sizes[instance.sizes > 2] ** 2) > MOST_MEETINGS:
        return lower, order
    program, integral = _Program(instance), False
    while lower < target * (1 - 1e-9) and budget.affords(0.01 + 2e-8 * len(program.ceilings) ** 2):
        value, above = program.solve(integral, budget)
        lower = max(lower, np.ceil(value - TOLERANCE) if instance.whole else value)
        if above is None:
            break
        order = np.argsort(-above.sum(axis=1), kind="stable")
        if not program.cut_cycles(above):
            if integral or not budget.clocked:  # Branching has no estimate of its work.
                break
            integral = True
    return lower, order


class _Program:
    """Minimise costs·v over v in [0, 1], with `limits` v ≤ `ceilings` and `rounds` v = 1.

    The variables are x[i, j] for i < j, and then the play of each cell in a round of three or more.
    """

    def __init__(self, instance: Instance) -> None:
        n, ids, losses = instance.num_actions, instance.ids, instance.losses
        self.pairs, self.column = np.triu_indices(n, 1), np.zeros((n, n), int)
        self.num_pairs = len(self.pairs[0])
        self.column[self.pairs] = self.column.T[self.pairs] = np.arange(self.num_pairs)
        duels = instance.starts[instance.sizes == 2]
        crowded = np.flatnonzero(instance.sizes[instance.rounds] > 2)
        margins = losses[duels] - losses[duels + 1]
        by_pair = np.bincount(self.column[ids[duels], ids[duels + 1]], margins, self.num_pairs)
        costs, self.constant = np.append(by_pair, losses[crowded]), losses[duels + 1].sum()
        # HiGHS's tolerances are absolute, so it gets costs of order 1.
        self.unit = np.median(abs(costs[costs != 0])) if costs.any() else 1.0
        self.costs = costs / self.unit

        plays, counts = self.num_pairs + np.arange(len(crowded)), instance.sizes[instance.rounds[crowded]]
        rounds = np.unique(instance.rounds[crowded], return_inverse=True)[1]
        self.rounds = self._matrix(rounds, plays, np.ones(len(plays)))
        own, rival = np.repeat(ids[crowded], counts), ids[instance.cells_of(instance.rounds[crowded])]
        own, rival, plays = (part[own != rival] for part in (own, rival, np.repeat(plays, counts)))
        rows, columns = np.tile(np.arange(len(own)), 2), np.append(plays, self.column[own, rival])
        self.limits = self._matrix(rows, columns, np.append(np.ones(len(own)), np.sign(own - rival)))
        self.ceilings = (own > rival).astype(float)

    def solve(self, integral: bool, budget: Budget) -> tuple[float, np.ndarray | None]:
        """A lower bound, and the `[N, N]` solution if it was solved in time."""
        options = {"time_limit": max(budget.left, 0.01)} if budget.clocked else {}
        proved, found = self._branch(options) if integral else self._relax(options)
        bound = max(self.constant + self.unit * proved, 0.0)
        if not found.success:
            return bound, None
        above = np.zeros(self.column.shape)
        above[self.pairs], above.T[self.pairs] = found.x[: self.num_pairs], 1 - found.x[: self.num_pairs]
        return bound, above

    def _relax(self, options: dict[str, float]) -> tuple[float, Any]:
        ones = np.ones(self.rounds.shape[0])
        found = optimize.linprog(
            self.costs, self.limits, self.ceilings, self.rounds, ones, (0, 1), options=options
        )
        if not found.success:
            return -np.inf, found
        # Weak duality holds for any multipliers, so this is a proof however loosely HiGHS solved the program.
        on_limits, on_rounds = np.minimum(found.ineqlin.marginals, 0), found.eqlin.marginals
        reduced = self.costs - self.limits.T @ on_limits - self.rounds.T @ on_rounds
        return on_limits @ self.ceilings + on_rounds.sum() + np.minimum(reduced, 0).sum(), found

    def _branch(self, options: dict[str, float]) -> tuple[float, Any]:
        found = optimize.milp(
            self.costs,
            integrality=np.arange(len(self.costs)) < self.num_pairs,
            bounds=(0, 1),
            constraints=[(self.limits, -np.inf, self.ceilings), (self.rounds, 1, 1)],
            options={**options, "mip_rel_gap": 0},
        )
        if found.status > 1 or found.mip_dual_bound is None:
            return -np.inf, found
        return found.mip_dual_bound - TOLERANCE - DUAL_TOLERANCE * len(self.costs), found

    def cut_cycles(self, above: np.ndarray) -> bool:
        """Add a side of 0 ≤ x[i, j] + x[j, k] - x[i, k] ≤ 1 where it is most broken, and say if any was."""
        triples = []
        for i in range(len(above)):
            later = slice(i + 1, None)
            off_centre = np.triu(above[i, later, None] + above[later, later] - above[i, later] - 0.5, 1)
            j, k = np.nonzero(abs(off_centre) > 0.5 + TOLERANCE)
            worst = np.argsort(-abs(off_centre[j, k]), kind="stable")[:CUTS_AN_ACTION]
            j, k = j[worst], k[worst]
            triples.append([np.full(len(j), i), i + 1 + j, i + 1 + k, np.where(off_centre[j, k] > 0, 1, -1)])
        first, second, third, sides = np.hstack(triples)
        columns = self.column[[first, second, first], [second, third, third]].ravel()
        cuts = self._matrix(np.tile(np.arange(len(sides)), 3), columns, np.outer([1, 1, -1], sides).ravel())
        self.limits, self.ceilings = sparse.vstack([self.limits, cuts]), np.append(self.ceilings, sides > 0)
        return bool(len(sides))

    def _matrix(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Any:
        return sparse.csr_array((values, (rows, columns)), shape=(rows.max(initial=-1) + 1, len(self.costs)))
