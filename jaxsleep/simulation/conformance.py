"""The conformance test for a learner."""

import contextlib
from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.adversary import Adversary
from jaxsleep.game.errors import ContractError, JaxsleepError, MismatchError
from jaxsleep.game.learner import Learner
from jaxsleep.game.parameters import size, whole_number
from jaxsleep.game.rounds import Game, Round
from jaxsleep.learners.mixing import MixingLearner
from jaxsleep.simulation.match import Match
from jaxsleep.simulation.simulate import arrange, simulate

ROUNDS, SEEDS, MOST_AWAKE, EXTREME = 3000, 16, 5, 1e4


class Drill(Adversary):
    """A fixed sequence with its slots spelled out, padding included."""

    ids: Any
    sizes: Any
    losses: Any
    advice: Any
    promised: Game = size()

    @property
    def game(self) -> Game:
        return self.promised

    @property
    def num_draws(self) -> int:
        return 0

    @property
    def same_for_all_seeds(self) -> bool:
        return True

    def deal(self, state: None, t: Any, draws: Any) -> tuple[Round, Array, None]:
        advice = None if self.advice is None else self.advice[t]
        return Round(t, self.ids[t], self.sizes[t], advice), self.losses[t], None

    def repadded(self) -> "Drill":
        """The same sequence, with the first awake action's id in the padding."""
        awake = np.arange(self.game.num_slots) < self.sizes[:, None]
        return self.replace(ids=np.where(awake, self.ids, self.ids[:, :1]))


def check_learner(learner: Learner, *, num_actions: int = 7) -> list[str]:
    """Raise `ContractError`, with the cause and a fix, unless `learner` keeps the contract.

    In each of three small games that it accepts, the learner must be pure, use only the draws it asked for,
    ignore the padding, play awake actions with any `probabilities` that it states, stay free of NaN at its own
    rates and at both ends of each rate's range (up to 10⁴), and meet its guarantees.

    Returns:
        The games that it was checked on.
    """
    checked, refusals = list[str](), list[str]()
    for name, drill in _drills(whole_number("num_actions", num_actions, 2, 16)):
        try:
            match, _ = arrange(learner, drill, ROUNDS, None)
        except MismatchError as refusal:
            refusals.append(str(refusal))
            continue
        with _explained(f"In a game with {name}"):
            _check_functions(match)
            _check_play(match.learner, drill)
            if not checked and not isinstance(learner, MixingLearner):  # Its own are right by construction.
                _check_probabilities(match.learner, drill)
        for field, value, allowed in match.learner.numeric().values():
            for end in max(allowed.low, -EXTREME), min(allowed.high, EXTREME):
                fix = f" If {field} cannot be {end:g}, narrow its range with parameter(low=, high=)."
                extreme = match.learner.with_values({field: np.full(np.shape(value), end)})
                with _explained(f"In a game with {name} and {field}={end:g}", fix):
                    simulate(extreme, drill, rounds=ROUNDS, seeds=SEEDS)
        checked.append(name)
    if not checked:
        raise ContractError(f"The learner refused every game of the check. {refusals[0]}")
    return checked


def _check_functions(match: Match) -> None:
    learner, game, name = match.learner.at(0), match.adversary.game, type(match.learner).__name__
    for field, value, _ in learner.declared():
        if value is None:
            raise ContractError(f"{name}'s {field} has no value. Give it a default, or set `with_defaults`.")
    counts = match.draw_counts()

    def one_round(match: Match) -> Any:
        draws = {stream: jnp.full(count, 0.5) for stream, count in counts.items()}
        return match.step(match.start(jax.random.key(0), None), jnp.array(0), draws)

    # Each lambda is a new function, so JAX cannot answer the second trace from its cache.
    first, second = (eqx.filter_make_jaxpr(lambda match: one_round(match))(match)[0] for _ in range(2))
    if str(first) != str(second) or not eqx.tree_equal(list(first.consts), list(second.consts)):
        raise ContractError(
            f"{name} is not pure: tracing it twice gave different programs. Take all randomness from "
            "`draws`, and keep whatever changes in the state."
        )

    # JAX clamps an index that is out of range, where NumPy refuses it.
    draws: Any = np.full(learner.num_draws(game), 0.5)
    round = match.adversary.deal(None, np.int32(0), draws)[0]  # type: ignore[arg-type]
    try:
        jax.eval_shape(lambda round: learner.act(learner.init(game), round, draws), round)
    except IndexError:
        raise ContractError(f"{name} reads past its {len(draws)} draw(s). Raise `num_draws`.") from None
    except jax.errors.TracerArrayConversionError:
        pass  # It picks a draw by a computed index, which this check cannot follow.


def _check_play(learner: Learner, drill: Drill) -> None:
    name = type(learner).__name__
    result, repadded = (simulate(learner, d, rounds=ROUNDS, seeds=SEEDS) for d in (drill, drill.repadded()))
    if not np.array_equal(result.cumulative_loss, repadded.cumulative_loss):
        raise ContractError(f"{name}'s play depends on the ids in the padding. Mask them with round.awake.")
    loss, bound = np.asarray(result.total_loss, float), result.bound()
    if bound is not None and loss.mean() - 2 * loss.std() > bound.loss * (1 + 1e-6):
        raise ContractError(
            f"{name} lost {loss.mean():.1f} on average, but {bound.guarantee.source} promises at most "
            f"{bound.loss:.1f}. Correct the learner, the bound or its assumptions."
        )


def _check_probabilities(learner: Learner, drill: Drill) -> None:
    t = 20 + int(np.argmax(drill.sizes[20:]))
    states = simulate(learner, drill, rounds=t, seeds=SEEDS, keep_states=True).states

    @jax.jit
    def choose(state: Any, round: Round, draws: Array) -> tuple[Array, Array | None]:
        slot, memo = learner.at(t).act(state, round, draws)
        return jnp.arange(len(round.ids)) == slot, learner.at(t).probabilities(state, round, memo)

    draws = np.random.default_rng(0).uniform(1e-6, 1 - 1e-6, (10_000, learner.num_draws(drill.game)))
    state, round = jax.tree.map(lambda leaf: np.asarray(leaf)[0], states), drill.deal(None, t, draws)[0]
    if jax.eval_shape(choose, state, round, draws[0])[1] is not None:
        played, chances = (
            np.mean(np.asarray(x), axis=0) for x in jax.vmap(choose, (None, None, 0))(state, round, draws)
        )
        if chances.shape != played.shape or not abs(played - chances).max() < 0.025:
            raise ContractError(
                f"{type(learner).__name__}.probabilities gives {chances.round(2)}, but `act` plays the slots with "
                f"frequencies {played.round(2)}. Make them agree, or remove the method."
            )


@contextlib.contextmanager
def _explained(setting: str, fix: str = "") -> Iterator[None]:
    try:
        yield
    except JaxsleepError as error:
        raise ContractError(f"{setting}: {error}{fix}") from None
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise ContractError(
            f"{setting}: the learner needs the value of a traced array. Rates, states and rounds are traced, "
            "so use jnp.where in place of `if`, jax.numpy in place of math or NumPy, and fixed shapes."
        ) from error


def _drills(n: int) -> Iterator[tuple[str, Drill]]:
    generator, k = np.random.default_rng(0), min(n, MOST_AWAKE)
    ids = generator.random((ROUNDS, n)).argsort(axis=1)[:, :k]
    sizes = generator.integers(1, k + 1, ROUNDS)
    # Low ids lose more, so that there is something to learn and weights drift far apart.
    merit = np.where(np.arange(k) < sizes[:, None], ids + 2 * generator.random(ids.shape), -1)
    one_winner = (merit < merit.max(axis=1, keepdims=True)).astype(float)
    game = Game(n, k, binary=True, winners=[1])
    yield "sleeping actions and one winner a round", Drill(ids, sizes, one_winner, None, game)

    def fractional(ids: np.ndarray) -> np.ndarray:
        return np.clip(1.1 - ids / n - generator.random(ids.shape) / 2, 0, 1)

    yield "sleeping actions and fractional losses", Drill(ids, sizes, fractional(ids), None, Game(n, k))
    everybody, advice = np.tile(np.arange(n), (ROUNDS, 1)), generator.integers(0, n, (ROUNDS, 3))
    game = Game(n, n, sleeping=False, num_experts=3)
    drill = Drill(everybody, np.full(ROUNDS, n), fractional(everybody), advice, game)
    yield "expert advice and every action awake", drill
