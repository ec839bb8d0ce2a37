"""The optax loop."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsleep.game.errors import ContractError
from jaxsleep.game.parameters import whole_number
from jaxsleep.simulation.progress import progress_bar
from jaxsleep.tuning.exact import exact_slopes, is_differentiable
from jaxsleep.tuning.objectives import Mean, Objective
from jaxsleep.tuning.smoothing import antithetic_pairs, smoothed_slopes
from jaxsleep.tuning.space import Space
from jaxsleep.tuning.trials import Arena, Losses

FIRST_SEED = 2**30  # Past any seed that `simulate` takes, so every run of a user's is fresh.
REACH = np.log([1e-6, 1e4])
INSIDE = 0.02  # How far inside its range a parameter starts, if it was given at an end.
WIDEST, NARROWEST, NARROWING, AVERAGED = 3.0, 0.3, 0.6, 0.3


class Problem(NamedTuple):
    """An objective over the same parameters in one or more arenas."""

    arenas: list[Arena]
    objective: Objective

    @property
    def space(self) -> Space:
        return self.arenas[0].space

    def play(self, vectors: Any, seeds: np.ndarray) -> Losses:
        each = [arena.play(vectors, seeds, hindsight=self.objective.alpha != 0) for arena in self.arenas]
        return Losses(*np.stack(each, axis=1, dtype=float))


class Descent(NamedTuple):
    """`[steps + 1, parameters]` values from the start on, the values it settled at, and the runs it took."""

    path: np.ndarray
    end: np.ndarray
    runs: int


def descend(problem: Problem, optimizer: Any, steps: int, pairs: int, progress: bool | None) -> Descent:
    """Follow the smoothed gradient, with smoothing that starts wide enough to see past a plateau."""
    import optax

    space, steps = problem.space, whole_number("steps", steps, 1, 10**5)
    pairs = whole_number("pairs", pairs, 1, 2**29 // steps)
    start = np.asarray(space.vector(problem.arenas[0].match), float)
    points = [np.asarray(space.point(start, INSIDE))]
    unlimited = np.isinf(space.ends).all(axis=0)
    box = np.minimum(REACH[0], points[0]), np.maximum(REACH[1], points[0])
    box = np.where(unlimited, -np.inf, box[0]), np.where(unlimited, np.inf, box[1])

    widest = max(WIDEST * min(2 / space.size, 1) ** 0.25, NARROWEST)
    widths = widest * (NARROWEST / widest) ** np.minimum(np.arange(steps) / (NARROWING * steps), 1)
    # Steps shrink with the smoothing, and a short memory lets Adam forget the steep slopes of the start.
    optimizer = optimizer or optax.adam(lambda step: 0.5 * jnp.asarray(widths)[step], b1=0.6, b2=0.9)
    optimizer = optax.with_extra_args_support(optimizer)
    state, scale, move = (
        optimizer.init(jnp.asarray(points[0])),
        0.0,
        jax.jit(functools.partial(_move, optimizer)),
    )
    with progress_bar(steps, "steps", progress) as advance:
        for step, width in enumerate(widths):
            value, slopes = _estimate(
                problem, points[-1], width, box, FIRST_SEED + step * pairs + np.arange(pairs)
            )
            _require_finite("gradient", slopes, space, points[-1])
            # In units of its recent noise, the gradient suits a learning rate whatever the size of the losses.
            scale = 0.7 * scale + 0.3 * np.sqrt(np.mean(slopes**2)) if step else np.sqrt(np.mean(slopes**2))
            point, state = move(points[-1], state, slopes.mean(axis=0) / (scale or 1), value / (scale or 1))
            _require_finite("optimiser's step", np.asarray(point), space, points[-1])
            points.append(np.clip(np.asarray(point), *box).astype(point.dtype))
            advance(1)
    settled = np.mean(points[-max(round(AVERAGED * steps), 1) :], axis=0)
    *path, end = np.asarray(space.values(np.stack([*points[1:], settled])), float)
    return Descent(np.stack([start, *path]), end, 2 * steps * pairs * len(problem.arenas))


def _estimate(problem: Problem, point: Any, width: float, box: tuple, seeds: np.ndarray) -> tuple[float, Any]:
    """The objective near the point, and `[seeds, parameters]` estimates of its gradient."""
    space, arenas = problem.space, problem.arenas
    noise, wanted = map(np.asarray, antithetic_pairs(space, point, width, arenas[0].key, seeds))
    points = np.clip(wanted, *box).astype(wanted.dtype)
    vectors = np.asarray(space.values(points))
    if type(problem.objective) is Mean and all(is_differentiable(arena.match) for arena in arenas):
        exact = [exact_slopes(arena, np.concatenate(vectors), np.tile(seeds, 2)) for arena in arenas]
        losses, slopes = (np.mean(part, axis=0, dtype=float) for part in zip(*exact, strict=True))
        return losses.mean(), (
            slopes.reshape(points.shape) * space.stretch(points) * (points == wanted)
        ).mean(axis=0)
    scores = problem.objective.scores(problem.play(vectors, seeds))
    return scores.mean(), smoothed_slopes(scores, noise, width)


def _move(optimizer: Any, point: Array, state: Any, gradient: Array, value: Array) -> tuple[Array, Any]:
    def model(trial: Array) -> Array:
        """A line search cannot use noisy runs, so it gets a local quadratic."""
        return value + gradient @ (trial - point) + jnp.sum((trial - point) ** 2) / 2

    updates, state = optimizer.update(gradient, state, point, value=value, grad=gradient, value_fn=model)
    return point + updates, state


def _require_finite(what: str, values: Any, space: Space, point: Any) -> None:
    if not np.isfinite(values).all():
        place = ", ".join(
            f"{axis.name}={x.round(6)}" for axis, x in space.split(np.array(space.values(point))).items()
        )
        raise ContractError(
            f"The {what} is not finite near {place}. Check the optimiser, and look for a division by 0 or a "
            "root or logarithm of 0 in `probabilities`; or narrow the range with parameter(low=, high=)."
        )
