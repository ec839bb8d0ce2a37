"""Running totals that stay right in float32 however long the run."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsleep.game.rounds import Game, PyTree, Round


class Sum(NamedTuple):
    """A compensated sum. A plain float32 stops counting at 2**24; here `low` keeps what `high` rounds off."""

    high: Array
    low: Array

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...] = ()) -> "Sum":
        return cls(jnp.zeros(shape), jnp.zeros(shape))

    @classmethod
    def of(cls, values: Array) -> "Sum":
        """`values` as a sum; integers too large for a float stay exact."""
        high = values.astype(float)
        return cls(high, (values - high.astype(values.dtype)).astype(float))

    @property
    def value(self) -> Array:
        return self.high + self.low

    def add(self, amount: ArrayLike) -> "Sum":
        owed = amount + self.low
        taken = (self.high + owed) - self.high
        return Sum(self.high + taken, owed - taken)

    def add_at(self, index: Array, amount: Array) -> "Sum":
        """`add`, for the entries at distinct indices."""
        high, low = Sum(self.high[index], self.low[index]).add(amount)
        mode = "promise_in_bounds"
        return Sum(self.high.at[index].set(high, mode=mode), self.low.at[index].set(low, mode=mode))

    def minus(self, other: "Sum", times: ArrayLike = 1.0) -> Array:
        """`self - times × other`, to the precision of the difference."""
        return (self.high - times * other.high) + (self.low - times * other.low)

    def behind_least(self) -> Array:
        """How far each entry is above the smallest."""
        behind = (self.high - self.high.min()) + self.low
        return behind - behind.min()

    def least(self) -> "Sum":
        """The smallest entry."""
        high = self.high.min()
        return Sum(high, ((self.high - high) + self.low).min())


class Ledger(NamedTuple):
    """A large table of running totals, of which each round changes a few.

    XLA copies a whole table if a round reads it and then writes it. So `post` only notes a round's changes,
    and `settle` writes them at the start of the next round, before any read.
    """

    totals: Array
    low: Array | None
    cells: Array
    amounts: Array

    @classmethod
    def zeros(cls, num_cells: int, num_posts: int, *, whole: bool) -> "Ledger":
        """An empty table for `num_posts` amounts a round: integers if `whole`, else compensated floats."""
        # The cell past the end takes the amounts of 0, so that they cannot overwrite a real one.
        totals = jnp.zeros(num_cells + 1, int if whole else float)
        return cls(
            totals, None if whole else totals, jnp.zeros(num_posts, int), jnp.zeros(num_posts, totals.dtype)
        )

    @classmethod
    def per_action(cls, game: Game, *, whole: bool = False) -> "Ledger":
        return cls.zeros(game.num_actions, game.num_slots, whole=whole)

    def post(self, cells: Array, amounts: Array) -> "Ledger":
        """Note this round's changes to a settled ledger. The cells of the non-zero amounts must differ."""
        return self._replace(cells=cells.astype(self.cells.dtype), amounts=amounts.astype(self.totals.dtype))

    def settle(self) -> "Ledger":
        """The ledger with its noted changes written."""
        cells = jnp.where(self.amounts == 0, len(self.totals) - 1, self.cells)
        settled = self._replace(amounts=jnp.zeros_like(self.amounts))
        if self.low is None:
            return settled._replace(totals=self.totals.at[cells].add(self.amounts, mode="promise_in_bounds"))
        high, low = Sum(self.totals, self.low).add_at(cells, self.amounts)
        return settled._replace(totals=high, low=low)

    def charge(self, round: Round, amounts: Array) -> "Ledger":
        """`post`, for a ledger with a cell for each action: `[K]` amounts, of which the padding's are dropped."""
        return self.post(round.ids, jnp.where(round.awake, amounts, 0))

    def read(self, cells: Array) -> Array:
        """The totals in the given cells of a settled ledger."""
        return self.totals.at[cells].get(mode="promise_in_bounds", wrap_negative_indices=False)

    @property
    def values(self) -> Array:
        """Every total of one seed, with the noted changes included."""
        return self.settle().totals[:-1]


def settled(state: PyTree) -> PyTree:
    """`state` with every ledger in it settled."""

    def is_ledger(part: PyTree) -> bool:
        return isinstance(part, Ledger)

    return jax.tree.map(lambda part: part.settle() if is_ledger(part) else part, state, is_leaf=is_ledger)
