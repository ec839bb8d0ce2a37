"""The study that compares learners on one table."""

from typing import Any

import numpy as np

from jaxsleep.adversaries.replay import Replay
from jaxsleep.game.errors import MismatchError, TooLargeError
from jaxsleep.studies import catalog
from jaxsleep.studies.cells import checked_job

ANYWHERE = ["Uniform", "Level", "HATT", "PlackettLuce", "Blend", "AdaNormalHedge", "MLPoly", "Hedge", "EXP3"]
BY_WINNERS = {1: "BanditHATT", 2: "HOPP"}


def suitable_learners(table: Replay, options: dict[str, Any]) -> list[str]:
    """Those that fit the table and the machine. One made for a number of winners needs it in most rounds."""
    entries = table.entries
    winners = np.bincount(entries.rounds[entries.losses == 0], minlength=table.num_rounds)
    names = ANYWHERE + [name for count, name in BY_WINNERS.items() if np.mean(winners == count) > 0.5]

    def fits(name: str) -> bool:
        try:
            return bool(checked_job(catalog.find(name)(), table, options))
        except (MismatchError, TooLargeError):
            return False

    return list(filter(fits, names))
