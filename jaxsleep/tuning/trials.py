"""Runs in which every row has parameter values of its own."""

import dataclasses
import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.errors import ContractError
from jaxsleep.game.rounds import PyTree
from jaxsleep.game.sums import Sum
from jaxsleep.hindsight.comparator import Comparator
from jaxsleep.simulation.best_loss import Method, limits_from
from jaxsleep.simulation.draws import Stream
from jaxsleep.simulation.engine import run
from jaxsleep.simulation.match import Match, Standing
from jaxsleep.simulation.plan import Job
from jaxsleep.simulation.program import Program
from jaxsleep.simulation.resources import Resources
from jaxsleep.tuning.space import Space

QUIETLY = Resources(progress=False)


class Course(NamedTuple):
    """One row's carry. `expected` is its loss with each round's last draw integrated out."""

    vector: Array
    standing: Standing
    expected: Sum


class Trial(Program):
    """A match that is given its parameters, and its comparator's input, row by row."""

    match: Match
    space: Space = eqx.field(static=True)

    def draw_counts(self) -> dict[Stream, int]:
        return self.match.draw_counts()

    def start(self, key: Array, given: PyTree) -> Any:
        vector, for_comparator = given
        return Course(vector, self.space.place(self.match, vector).start(key, for_comparator), Sum.zeros())

    def step(self, carry: Any, t: Array, draws: dict[Stream, Array]) -> Any:
        match = self.space.place(self.match, carry.vector)
        standing, turn = match.play(carry.standing, t, draws)
        chances = match.learner.at(t).probabilities(carry.standing.learner, turn.round, turn.memo)
        if chances is not None and jnp.shape(chances) != turn.losses.shape:
            raise ContractError(f"{type(match.learner).__name__}.probabilities must give one for each slot.")
        loss = turn.losses[turn.slot] if chances is None else jnp.sum(chances * turn.losses) / chances.sum()
        return Course(carry.vector, standing, carry.expected.add(loss))

    def report(self, carry: Any) -> PyTree:
        paid, watched = self.match.report(carry.standing)
        return paid.value, carry.expected.value, watched

    def fault(self, carry: Any, t: Array) -> Array:
        return self.match.fault(carry.standing, t)

    def explain(self, seed: int, fault: int) -> Exception:
        error, names = self.match.explain(seed, fault), " and ".join(axis.name for axis in self.space.axes)
        return ContractError(f"While trying other values of {names}: {error}") if names else error


class Losses(NamedTuple):
    """The outcome of some runs. L* is left at 0 where nobody asked for it.

    Attributes:
        expected: The loss with each round's last draw integrated out: the mean of `paid`, with less noise.
        best: The loss of the best comparator that was found, which is L* if that is exact.
    """

    paid: Any
    expected: Any
    best: Any


class Arena(NamedTuple):
    """A match whose parameters in `space` are open."""

    match: Match
    space: Space
    rounds: int
    key: Array

    def job(self, program: Program, seeds: np.ndarray, shape: tuple[int, ...], given: PyTree) -> Job:
        """A row for each cell of `shape`, whose last axis is the seeds. `given` has those axes first."""
        rows = jax.tree.map(lambda array: array.reshape(math.prod(shape), array.shape[-1]), given)
        return Job(program, self.key, np.broadcast_to(seeds, shape).ravel(), np.array([0, self.rounds]), rows)

    def play(self, vectors: Any, seeds: np.ndarray, *, hindsight: bool = False) -> Losses:
        """Play `[..., seeds, parameters]` values. Rows of one seed meet the same draws."""
        shape, reports = vectors.shape[:-1], list[Any]()

        def watch(comparator: Comparator | None, given: PyTree = None) -> PyTree:
            trial = Trial(dataclasses.replace(self.match, comparator=comparator), self.space)
            job = self.job(trial, seeds, shape, vectors)
            (*reports[:], watched), _ = run(job._replace(given=(job.given, given)), QUIETLY)
            return watched

        if hindsight:
            best = limits_from(watch, self.match.adversary.game, Method.choose(self.match))
            reports.append(best.upper.value)
        else:
            watch(None)
            reports.append(np.zeros(shape))
        return Losses(*(report.reshape(shape) for report in reports))
