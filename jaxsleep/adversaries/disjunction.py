"""The hardness instance: agnostic learning of a disjunction (Kanade and Steinke, 2014)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsleep.game.adversary import Adversary
from jaxsleep.game.parameters import Real, parameter, size, whole_number
from jaxsleep.game.rounds import Game, Round
from jaxsleep.game.sampling import sample


class NoisyDisjunction(Adversary):
    """Examples of a hidden disjunction, on which an efficient no-regret learner would learn DNF.

    There is an action for each of the 2n literals, and a default. Each round draws a uniform example x, and
    wakes the default and the n literals that are true. With label y, the default loses y and the literals
    1 - y. So the ranking that puts just the hidden literals above the default loses only to the noise.

    Args:
        num_variables: n.
        num_literals: How many literals the disjunction has.
        noise: The probability that a label is flipped.
        one_winner: Whether to apply Theorem 6's reduction, which leaves one winner a round and divides every
            difference of expected losses by n.
    """

    num_variables: int = size()
    num_literals: int = size(2)
    noise: Real = parameter(0.1, high=1.0)
    one_winner: bool = size(False)

    def __check_init__(self) -> None:
        whole_number(
            "num_literals", self.num_literals, 0, whole_number("num_variables", self.num_variables, 1)
        )

    @property
    def game(self) -> Game:
        n = self.num_variables
        return Game(2 * n + 1, n + 1, binary=True, winners=[1] if self.one_winner else sorted({1, n}))

    @property
    def num_draws(self) -> int:
        return self.num_variables + 1 + 2 * self.one_winner

    def init(self, key: Array, horizon: Array) -> Array:
        """Each id's role: variable i for i < n, its negation for n + i, and the default for 2n."""
        return jax.random.permutation(key, self.game.num_actions)

    def deal(self, state: Array, t: Array, draws: Array) -> tuple[Round, Array, Array]:
        n = self.num_variables
        example = draws[:n] < 0.5
        label = example[: self.num_literals].any() ^ (draws[n] < self.noise)
        round = Round.from_mask(t, jnp.concatenate([example, ~example, jnp.array([True])])[state], n + 1)
        won = (state[round.ids] == 2 * n) ^ label
        if self.one_winner:
            # The default's lone win is kept with probability 1/(K - 1), and else anybody wins.
            anybody = ~label & (draws[-2] * n >= 1)
            won = jnp.arange(n + 1) == sample(won | anybody, draws[-1])
        return round, jnp.where(won, 0.0, 1.0), state
