"""A progress bar for whoever is watching."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def progress_bar(total: int, unit: str, wanted: bool | None) -> Iterator[Callable[[int], Any]]:
    """A function that advances the bar, from any thread. By default it shows after a second."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not (watched if wanted is None else wanted):
        yield lambda count: None
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(
        total=total, unit=f" {unit}", unit_scale=total > 9999, delay=0 if wanted else 1, leave=False
    ) as bar:

        def advance(count: int) -> None:
            with lock:
                bar.update(count)

        yield advance
