"""A study's folder: who may write to it, and what it keeps between runs."""

import contextlib
import logging
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np

from jaxsleep.game.digest import digest
from jaxsleep.game.errors import InputError
from jaxsleep.simulation import journal
from jaxsleep.studies.files import replacing
from jaxsleep.studies.records import Manifest, NewerFormatError, Origin, Record, read_arrays
from jaxsleep.studies.results import Outcome, StudyResults

SAVE_SECONDS = 10.0
OUTPUTS = [
    "study.json",
    "summary.csv",
    "curves.csv",
    "report.html",
    "regret*",
    "spread*",
    "scaling*",
    "surface*",
]
log = logging.getLogger("jaxsleep")


class Store:
    """An open folder. `records` holds its sound cells."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.records = folder, dict[str, Record]()

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path, manifest: Manifest) -> Iterator["Store"]:
        """Lock the folder, provided that every result in it is one that this study asks for."""
        if not (folder / "cells").is_dir() and (
            taken := [x.name for name in OUTPUTS for x in folder.glob(name)]
        ):
            raise InputError(f"{folder} holds {taken[0]}, which no study wrote. Choose another folder.")
        (folder / "cells").mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(
                f"Another process is writing to {folder}. Wait, or choose another folder."
            ) from None
        with lock:
            store = cls(folder)
            store._take_stock(manifest)
            with replacing(folder / "study.json") as file:
                file.write(manifest.model_dump_json(indent=1).encode())
            yield store
            shutil.rmtree(folder / "progress", ignore_errors=True)

    def _take_stock(self, manifest: Manifest) -> None:
        wanted = {cell.id: cell.seeds for cell in sorted(manifest.cells, key=lambda cell: cell.seeds)}
        files = sorted((self.folder / "cells").glob("[!.]*.npz"))
        if stray := {path.stem for path in files} - wanted.keys():
            raise InputError(
                f"{self.folder} holds {len(stray)} result(s) of a different study{self._example(stray)}. Its "
                "settings, data or code were not these. Choose another folder, or remove this one."
            )
        for path in files:
            try:
                self.records[path.stem] = record = Record.read(path)
            except NewerFormatError:
                raise
            except ValueError:
                log.warning("%s is damaged, and will be computed again.", path)
                continue
            if (stored := len(record.run.seeds)) > wanted[path.stem]:
                raise InputError(
                    f"{self.folder} holds results of {stored:,} seeds. Ask for as many, or choose another folder."
                )

    def _example(self, ids: set[str]) -> str:
        with contextlib.suppress(OSError, ValueError, StopIteration):
            earlier = Manifest.parse((path := self.folder / "study.json").read_bytes(), path)
            return next(
                f", such as {x.learner!r} against {x.setting!r}" for x in earlier.cells if x.id in ids
            )
        return ""

    def put(self, name: str, record: Record) -> None:
        with replacing(self.folder / "cells" / f"{name}.npz") as file:
            record.write(file)
        self.records[name] = record
        shutil.rmtree(self.folder / "progress" / name, ignore_errors=True)

    @contextlib.contextmanager
    def journaling(self, name: str) -> Iterator[None]:
        # Half a run is of use only to the code and device that began it.
        token = journal.current.set(Progress(self.folder / "progress" / name / digest(Origin.here(0))))
        try:
            yield
        finally:
            journal.current.reset(token)


class Progress:
    """The journal of one cell: a file for each block, once the cell has proved to be long."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.started, self.saved = folder, time.monotonic(), dict[str, float]()

    def recall(self, name: str) -> list[np.ndarray] | None:
        self.saved[name] = time.monotonic()
        try:
            return list(read_arrays(self.folder / f"{name}.npz").values())
        except FileNotFoundError:
            return None
        except ValueError:
            log.warning("%s is damaged, and will be computed again.", self.folder / f"{name}.npz")
            return None

    def is_due(self, name: str, finished: bool) -> bool:
        return time.monotonic() - (self.started if finished else self.saved[name]) >= SAVE_SECONDS

    def keep(self, name: str, arrays: list[np.ndarray]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / f"{name}.npz", durable=False) as file:
            np.savez(file, *arrays)
        self.saved[name] = time.monotonic()


def load_results(folder: str | os.PathLike[str]) -> StudyResults:
    """The results that `run_study` stored in a folder. Cells that have not finished are listed as skipped."""
    path = Path(folder, "study.json")
    if not path.exists():
        raise InputError(f"{os.fspath(folder)!r} has no study.json, so it is not a study's folder.")
    try:
        manifest, outcomes = Manifest.parse(path.read_bytes(), path), []
        for cell in manifest.cells:
            path = Path(folder, "cells", f"{cell.id}.npz")
            outcomes.append(Outcome.of(cell, Record.read(path) if path.exists() else None))
    except NewerFormatError:
        raise
    except ValueError:
        raise InputError(
            f"{path} is damaged. Run the study again, which replaces it and keeps the rest."
        ) from None
    return StudyResults(manifest.title, outcomes)
