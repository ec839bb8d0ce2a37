"""A look around the end of a descent, for boundaries and plateaus or for a plot."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxsleep.game.errors import InputError
from jaxsleep.simulation.estimates import estimate
from jaxsleep.tuning.descent import FIRST_SEED, INSIDE, REACH, Problem
from jaxsleep.tuning.trials import Losses

if TYPE_CHECKING:
    import pandas as pd

MOST_PARAMETERS, SEEDS, STRIDE, NEGLIGIBLE = 6, 256, np.log(4), 1e-4


class Survey(NamedTuple):
    """The values to keep, what was seen around them, and the runs it took."""

    vector: np.ndarray
    notes: list[str]
    runs: int


def survey(problem: Problem, vector: np.ndarray) -> Survey:
    """Move each parameter a stride either way and to each end of its range, on common seeds."""
    space = problem.space
    if space.size > MOST_PARAMETERS:
        return Survey(vector, [], 0)
    point = np.asarray(space.point(vector))
    strides = np.asarray(space.values(np.stack([point - STRIDE, point + STRIDE])), float)
    far = np.asarray(
        space.values(np.stack([np.minimum(point - STRIDE, REACH[0]), np.maximum(point + STRIDE, REACH[1])]))
    )
    others = np.concatenate([strides, np.where(np.isfinite(space.ends), space.ends, far)])
    moved = np.where(np.eye(space.size, dtype=bool)[:, None], others, vector).reshape(-1, space.size)
    scores = _scores(problem, np.vstack([vector, moved]), SEEDS)
    change, _, margin = (part.reshape(space.size, 4) for part in estimate((scores[1:] - scores[0]).T))
    tolerance = margin + NEGLIGIBLE * abs(scores[0].mean())
    better, flat = change < -tolerance, abs(change) <= tolerance

    names = [f"{axis.name}{list(index) or ''}" for axis in space.axes for index in np.ndindex(axis.shape)]
    at_end = np.isfinite(space.ends).T & (change <= tolerance)[:, 2:]
    notes = []
    for index, name in enumerate(names):
        if flat[index].all():
            notes.append(f"The optimum lies on a plateau: {name} makes no measurable difference.")
        elif at_end[index].any():
            end = others[2 + np.where(at_end[index], change[index, 2:], np.inf).argmin(), index]
            notes.append(f"The optimum lies on or near the boundary: {name}={end:g} does about as well.")
        elif better[index, :2].any():
            notes.append(f"{name} had not settled. Raise `steps`, or tune again from here.")
        elif flat[index, :2].any():
            side = ["smaller", "larger"][int(flat[index, 1])]
            notes.append(f"The optimum lies on a plateau: a {side} {name} does about as well.")
    # A coordinate only approaches an end of its range, so step onto the one that does best.
    gains = np.where(at_end & ~flat.all(axis=1, keepdims=True), change[:, 2:], np.inf)
    index, end = divmod(int(gains.argmin()), 2)
    kept = moved[4 * index + 2 + end] if gains.min() <= NEGLIGIBLE * abs(scores[0].mean()) else vector
    return Survey(kept, notes, len(scores) * SEEDS * len(problem.arenas))


def surface(
    problem: Problem, vector: np.ndarray, path: dict[str, np.ndarray], points: int, seeds: int
) -> "pd.DataFrame":
    """A column for each of up to two parameters, and one for the objective. Any others stay as in `vector`."""
    import pandas as pd

    space = problem.space
    columns = {
        axis.name: int(at) for axis, at in space.split(np.arange(space.size)).items() if not axis.shape
    }
    if not (columns := dict(list(columns.items())[:2])):
        raise InputError("A surface needs a parameter that is one number, and only arrays were moved.")
    visited = np.asarray(
        space.point(np.hstack([values.reshape(len(values), -1) for values in path.values()]), INSIDE)
    )
    lines = np.asarray(
        space.values(np.linspace(visited.min(axis=0) - 2, visited.max(axis=0) + 2, points)), float
    )
    grid = pd.MultiIndex.from_product(
        [lines[:, at] for at in columns.values()], names=list(columns)
    ).to_frame(index=False)
    candidates = np.tile(vector, (len(grid), 1))
    candidates[:, list(columns.values())] = grid
    means = _scores(problem, candidates, seeds).mean(axis=1)
    return grid.assign(**{problem.objective.name: -means if problem.objective.maximised else means})


def _scores(problem: Problem, candidates: np.ndarray, seeds: int) -> np.ndarray:
    """`[candidates, seeds]`, on common seeds that the descent did not use."""
    losses = problem.play(
        np.repeat(candidates[:, None], seeds, axis=1), 2 * FIRST_SEED - 1 - np.arange(seeds)
    )
    return np.stack(
        [problem.objective.scores(Losses(*parts)) for parts in np.moveaxis(np.array(losses), 2, 0)]
    )
