"""A hook by which long work survives being killed.

Runs are pure, so a computation made of them resumes by simply starting again: each block takes up from where
the journal last saw it.
"""

import contextvars
from typing import Protocol

import numpy as np


class Journal(Protocol):
    def recall(self, name: str) -> list[np.ndarray] | None:
        """The arrays last kept under this name, if any."""

    def is_due(self, name: str, finished: bool) -> bool:
        """Whether the block has done enough since then to be worth keeping."""

    def keep(self, name: str, arrays: list[np.ndarray]) -> None: ...


current: contextvars.ContextVar[Journal | None] = contextvars.ContextVar("journal", default=None)
