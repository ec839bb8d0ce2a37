"""Games with expert advice."""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxsleep.adversaries.bernoulli import all_awake, flip, hardest_gap
from jaxsleep.adversaries.phases import phase_at
from jaxsleep.game.adversary import Adversary
from jaxsleep.game.parameters import Real, parameter, size, whole_number
from jaxsleep.game.rounds import Game, Round
from jaxsleep.game.sampling import sample_uniform


class AdvisedCoins(Adversary):
    """Fair coins, except that the arm one hidden expert advises is better by `gap`."""

    num_actions: int = size()
    num_experts: int = size()
    gap: Real = parameter(high=0.5)

    def __check_init__(self) -> None:
        whole_number("num_actions", self.num_actions, 2)
        whole_number("num_experts", self.num_experts, 1)

    @property
    def game(self) -> Game:
        return Game(
            self.num_actions, self.num_actions, sleeping=False, binary=True, num_experts=self.num_experts
        )

    def init(self, key: Array, horizon: Array) -> tuple[Array, Array]:
        return jax.random.randint(key, (), 0, self.num_experts), horizon

    def deal_advice(self, state: tuple, t: Array, advice: Array, draws: Array) -> tuple[Round, Array, tuple]:
        round, good_advice = all_awake(t, self.num_actions, advice), advice[state[0]]
        backing = good_advice if good_advice.ndim else round.ids == good_advice
        return round, flip(0.5 - self.gap * backing, draws), state


class PlantedExpert(AdvisedCoins):
    """Every expert advises at random, and the losses favour one hidden expert's advice.

    Args:
        num_actions: K.
        num_experts: M.
        gap: An arm's mean loss is 1/2 - gap × the probability that the good expert gives it.
        distributions: Whether advice is a uniformly random distribution over arms, in place of one arm.
    """

    gap: Real = parameter(0.2, high=0.5)
    distributions: bool = size(False)

    @property
    def num_draws(self) -> int:
        return self.num_actions + self.num_experts * (self.num_actions if self.distributions else 1)

    def deal(self, state: tuple, t: Array, draws: Array) -> tuple[Round, Array, tuple]:
        for_losses, for_advice = draws[: self.num_actions], draws[self.num_actions :]
        if self.distributions:
            shares = -jnp.log(for_advice.reshape(self.num_experts, self.num_actions))
            advice = shares / shares.sum(axis=1, keepdims=True)
        else:
            advice = sample_uniform(self.num_actions, for_advice)
        return self.deal_advice(state, t, advice, for_losses)


class ExpertLowerBound(AdvisedCoins):
    """The instance on which every bandit learner has regret of order √(KT ln M / ln K).

    The horizon splits into ⌊ln M / ln K⌋ phases, each a fresh `LowerBound` instance, and there is an expert
    for every choice of one arm a phase. Experts past that number repeat the first ones.

    Args:
        num_actions: K.
        num_experts: M; best a power of K.
        gap: How far a phase's hidden arm is below 1/2; by default that of `LowerBound` for one phase.
    """

    @property
    def num_phases(self) -> int:
        return max(sum(self.num_actions**power <= self.num_experts for power in range(1, 32)), 1)

    @property
    def num_draws(self) -> int:
        return self.num_actions

    def with_defaults(self, horizon: int) -> Self:
        return self.fill(gap=hardest_gap(self.num_actions, horizon / self.num_phases))

    def init(self, key: Array, horizon: Array) -> tuple[Array, Array]:
        num_distinct = min(self.num_actions**self.num_phases, self.num_experts)
        return jax.random.randint(key, (), 0, num_distinct), horizon

    def deal(self, state: tuple, t: Array, draws: Array) -> tuple[Round, Array, tuple]:
        # In phase p, an expert advises digit p of its own index in base K.
        place_values = self.num_actions ** jnp.arange(self.num_phases)
        place_value = place_values[phase_at(t, state[1], self.num_phases)]
        return self.deal_advice(
            state, t, jnp.arange(self.num_experts) // place_value % self.num_actions, draws
        )
