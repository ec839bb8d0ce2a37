"""Learners for sleeping experts, which keep low regret to each action over the rounds in which it is awake."""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxsleep.game.learner import Guarantee
from jaxsleep.game.parameters import Real, parameter
from jaxsleep.game.rounds import Feedback, Game, PyTree, Round
from jaxsleep.game.sums import Ledger
from jaxsleep.learners.mixing import MixingLearner
from jaxsleep.learners.weights import (
    awake_chances,
    hedge_rate,
    hedge_regret,
    normalised,
)


class Regrets(NamedTuple):
    """For each action, the sum of the instant regrets r = p·loss - its loss, and of their magnitudes."""

    total: Ledger
    spread: Ledger


class Specialist(MixingLearner):
    feedback = "full"

    def init(self, game: Game) -> PyTree:
        return Regrets(Ledger.per_action(game), Ledger.per_action(game))


def instant_regrets(feedback: Feedback, chances: Array) -> Array:
    return jnp.sum(chances * feedback.losses) - feedback.losses


def per_action(source: str, regret: float, game: Game, rounds: int, **assumptions: bool) -> list[Guarantee]:
    """A bound on the expected regret to each action, widened by Azuma's inequality for the luck of the draws."""
    luck = math.sqrt(rounds * math.log(game.num_actions) / 2)
    named = {f"the default {name}": met for name, met in assumptions.items()}
    return [Guarantee(source, 1.0, regret + luck, named, against="per-action")]


class SleepingHedge(Specialist):
    """Hedge for specialists: play each awake action in proportion to exp(η × the regret to it).

    Args:
        eta: The learning rate; by default √(8 ln N / T).
    """

    eta: Real = parameter()

    def init(self, game: Game) -> Ledger:
        return Ledger.per_action(game)

    def chances(self, state: Ledger, round: Round) -> Array:
        return awake_chances(-state.read(round.ids), self.eta, round)

    def learn(self, state: Ledger, round: Round, feedback: Feedback, chances: Array) -> Ledger:
        return state.charge(round, instant_regrets(feedback, chances))

    def with_defaults(self, game: Game, horizon: int) -> Self:
        return self.fill(eta=hedge_rate(math.log(game.num_actions), horizon))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        regret = hedge_regret(math.log(game.num_actions), float(self.eta), rounds)
        return per_action("Hoeffding's lemma", regret, game, rounds)


class AdaNormalHedge(Specialist):
    """AdaNormalHedge (Luo and Schapire, 2015), which needs no rate.

    With R the regret to an action and C the sum of its magnitudes, the action's weight is
    Φ(R + 1, C + 1) - Φ(R - 1, C + 1), where Φ(R, C) = exp(max(R, 0)² / (scale × C)).

    Args:
        scale: The paper's constant 3.
    """

    scale: Real = parameter(3.0, low=0.01)

    def chances(self, state: Regrets, round: Round) -> Array:
        r, c = state.total.read(round.ids), state.spread.read(round.ids)
        high, low = (jnp.maximum(r + step, 0) ** 2 / (self.scale * (c + 1)) for step in (1, -1))
        return normalised(awake_chances(-high, 1.0, round) * -jnp.expm1(low - high), round)

    def learn(self, state: Regrets, round: Round, feedback: Feedback, chances: Array) -> Regrets:
        r = instant_regrets(feedback, chances)
        return Regrets(state.total.charge(round, r), state.spread.charge(round, abs(r)))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        log_terms = math.log(game.num_actions) + math.log(2.5 + 1.5 * math.log1p(rounds)) + 1
        regret = math.sqrt(3 * rounds * log_terms)
        return per_action("Luo and Schapire's Theorem 3", regret, game, rounds, scale=bool(self.scale == 3))


class MLPoly(Specialist):
    """ML-Poly (Gaillard, Stoltz and van Erven, 2014): weights max(R, 0) / (offset + Σ r²), with no rate.

    Args:
        offset: The paper's constant 1.
    """

    offset: Real = parameter(1.0, low=1e-6)

    def chances(self, state: Regrets, round: Round) -> Array:
        r, squares = state.total.read(round.ids), state.spread.read(round.ids)
        return normalised(jnp.maximum(r, 0) / (self.offset + squares), round)

    def learn(self, state: Regrets, round: Round, feedback: Feedback, chances: Array) -> Regrets:
        r = instant_regrets(feedback, chances)
        return Regrets(state.total.charge(round, r), state.spread.charge(round, r**2))

    def guarantees(self, game: Game, rounds: int) -> list[Guarantee]:
        regret = math.sqrt(game.num_actions * (1 + math.log1p(rounds)) * (1 + rounds))
        return per_action("Gaillard et al.'s Theorem 5", regret, game, rounds, offset=bool(self.offset == 1))
