"""The name under which a cell is stored. It changes with anything that changes a seed's numbers."""

import json
import re
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from jaxsleep.adversaries.replay import Replay
from jaxsleep.game.digest import digest
from jaxsleep.simulation.match import Match
from jaxsleep.simulation.plan import Job
from jaxsleep.studies.saving import as_data


def identify(job: Job, tune: dict[str, Any] | None, against: str, seconds: float | None) -> str:
    """Labels and the number of seeds are left out, so both may change between runs."""
    match = job.program
    assert isinstance(match, Match)
    table = (match.adversary.entries, match.adversary.advice) if isinstance(match.adversary, Replay) else None
    players = json.dumps([as_data(match.learner), as_data(match.adversary)], default=lambda _: "own:function")
    run = [job.stops.tolist(), job.key.tolist(), int(match.horizon), jax.enable_x64.value]
    options = json.dumps([*run, tune, against, seconds], sort_keys=True)
    has_own_code = re.search(r'"[\w.]+:', players)  # A class that is named by its module, or a function.
    return digest(players, table, options, _program_text(match) if has_own_code else None)


def _program_text(match: Match) -> tuple[str, list]:
    """What a user's own code computes, so that results from before an edit are never taken for new ones."""

    def one_round(match: Match) -> Any:
        draws = {stream: jnp.zeros(count) for stream, count in match.draw_counts().items()}
        return match.step(match.start(jax.random.key(0), None), jnp.array(0), draws)

    traced = eqx.filter_make_jaxpr(one_round)(match)[0]
    return re.sub(r"0x[0-9a-f]+", "", str(traced)), [jnp.asarray(constant) for constant in traced.consts]
