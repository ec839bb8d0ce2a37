"""A look around the end of a descent, for boundaries and plateaus."""

from typing import NamedTuple

import numpy as np

from jaxsleep.simulation.estimates import estimate
from jaxsleep.tuning.descent import FIRST_SEED, Problem
from jaxsleep.tuning.trials import Losses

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
    others = np.concatenate([strides, np.where(np.isfinite(space.ends), space.ends, strides)])
    moved = np.where(np.eye(space.size, dtype=bool)[:, None], others, vector).reshape(-1, space.size)
    candidates, seeds = np.vstack([vector, moved]), 2 * FIRST_SEED - 1 - np.arange(SEEDS)
    losses = problem.play(np.repeat(candidates[:, None], SEEDS, axis=1), seeds)
    scores = np.stack([problem.objective.scores(Losses(*parts)) for parts in np.moveaxis(losses, 2, 0)])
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
            notes.append(
                f"The optimum lies on the boundary: nothing was measurably better than {name}={end:g}."
            )
        elif better[index, :2].any():
            notes.append(f"{name} had not settled. Raise `steps`, or tune again from here.")
        elif flat[index, :2].any():
            side = ["smaller", "larger"][int(flat[index, 1])]
            notes.append(f"The optimum lies on a plateau: a {side} {name} does about as well.")
    # A coordinate only approaches an end of its range, so step onto the one that does best.
    gains = np.where(at_end & ~flat.all(axis=1, keepdims=True), change[:, 2:], np.inf)
    index, end = np.unravel_index(gains.argmin(), gains.shape)
    kept = moved[4 * index + 2 + end] if gains.min() <= 0 else vector
    return Survey(kept, notes, len(candidates) * SEEDS * len(problem.arenas))
