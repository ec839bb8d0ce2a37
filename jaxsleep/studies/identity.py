"""The name under which a cell is stored. It changes with anything that changes a seed's numbers."""

import json
import re
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from jaxsleep.adversaries.replay import Replay
from jaxsleep.game.digest import digest
from jaxsleep.game.learner import stated_guarantees
from jaxsleep.simulation.match import Match
from jaxsleep.simulation.plan import Job
from jaxsleep.simulation.program import Skeleton
from jaxsleep.studies.saving import as_data
from jaxsleep.tuning.space import Space
from jaxsleep.tuning.trials import Trial


def identify(job: Job, tune: dict[str, Any] | None, against: str, seconds: float | None) -> str:
    """Labels and the number of seeds are left out, so both may change between runs."""
    match = job.program
    assert isinstance(match, Match)
    table = (match.adversary.entries, match.adversary.advice) if isinstance(match.adversary, Replay) else None
    players = json.dumps([as_data(match.learner), as_data(match.adversary)], default=lambda _: "own:function")
    run = [job.stops.tolist(), job.key.tolist(), int(match.horizon), jax.enable_x64.value]
    options = json.dumps([*run, tune, against, seconds], sort_keys=True)
    has_own_code = re.search(r'"[\w.]+:', players)  # A class that is named by its module, or a function.
    return digest(players, table, options, _own_code(match, int(job.stops[-1])) if has_own_code else None)


def _own_code(match: Match, rounds: int) -> list[Any]:
    """What a user's own code computes, so that results from before an edit are never taken for new ones."""
    skeleton, arrays = Skeleton.of(Trial(match, Space(())))

    def one_round(arrays: list[Any], key: Any, t: Any, draws: dict) -> Any:
        trial = skeleton.fill(arrays)
        return trial.step(trial.start(key, (jnp.zeros(0), None)), t, draws)

    draws = {stream: jnp.zeros(count) for stream, count in match.draw_counts().items()}
    traced = jax.jit(one_round).trace(arrays, jax.random.key(0), 0, draws)
    stated = repr(stated_guarantees(match.learner, match.adversary.game, rounds))
    return [traced.lower().as_text(), list(_constants(traced.jaxpr)), stated]


def _constants(jaxpr: Any) -> Iterator[np.ndarray]:
    """The arrays that the code closes over at any depth, which its text may leave out."""
    literals = [each.val for step in jaxpr.eqns for each in step.invars if isinstance(each, Literal)]
    for value in [*getattr(jaxpr, "consts", []), *literals]:
        is_key = isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
        yield np.asarray(jax.random.key_data(value) if is_key else value)
    for inner in jax.tree.leaves([step.params for step in jaxpr.eqns]):
        if hasattr(inner, "eqns"):
            yield from _constants(inner)
