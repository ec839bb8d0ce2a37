"""A study expanded into its cells, each checked before any runs."""

import contextlib
import dataclasses
import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any

from jaxsleep.game.errors import InputError, MismatchError, TooLargeError, unknown
from jaxsleep.game.player import Player, brief
from jaxsleep.simulation.plan import Job, Resources, make_plan
from jaxsleep.simulation.program import Skeleton
from jaxsleep.simulation.simulate import prepare
from jaxsleep.studies import catalog
from jaxsleep.studies.study import Entry, Study

RUN_OPTIONS = ("rounds", "horizon", "seeds", "key", "checkpoints")
MOST_CELLS = 100_000


@dataclasses.dataclass(frozen=True)
class Cell:
    """One learner in one setting, which is an adversary with the options of its run.

    Attributes:
        job: What to run, or None where the learner does not fit.
        skipped: Why it does not fit.
    """

    learner: str
    adversary: str
    setting: str
    options: dict[str, Any]
    job: Job | None
    skipped: str | None = None


def expand(study: Study) -> list[Cell]:
    """The cells, setting by setting."""
    for name in study.sweep.keys() - RUN_OPTIONS:
        raise unknown("run option to sweep", name, RUN_OPTIONS)
    size = _count(study.sweep) * math.prod(
        sum(_count(entry.sweep) for entry in entries) for entries in (study.learners, study.adversaries)
    )
    if size > MOST_CELLS:
        raise TooLargeError(f"The study has {size:,} cells, and the limit is {MOST_CELLS:,}. Sweep less.")
    learners, adversaries = _players(study, "learner"), _players(study, "adversary")

    cells = []
    for (adversary_label, adversary), swept in itertools.product(adversaries.items(), _points(study.sweep)):
        options = {name: getattr(study, name) for name in RUN_OPTIONS} | swept
        setting = ", ".join([adversary_label, *_assignments(swept)])
        for label, learner in learners.items():
            with _located(f"{label} against {setting}"):
                try:
                    job = prepare(learner, adversary, **options)
                    make_plan(job, Skeleton.of(job.program)[0], Resources())  # Refuses what cannot fit.
                    cell = Cell(label, adversary_label, setting, options, job)
                except MismatchError as mismatch:
                    cell = Cell(label, adversary_label, setting, options, None, str(mismatch))
            cells.append(cell)
    for label in learners.keys() - {cell.learner for cell in cells if cell.job}:
        reason = next(cell.skipped for cell in cells if cell.learner == label)
        raise MismatchError(reason if size == 1 else f"{label} fits none of the adversaries. {reason}")
    return cells


def _players(study: Study, role: catalog.Role) -> dict[str, Any]:
    """Each learner or adversary by its label, with the sweeps spelled out."""
    players = {}
    for number, entry in enumerate(study.learners if role == "learner" else study.adversaries, 1):
        with _located(f"{role} {number}"), _importing_from(study):
            for name in entry.sweep.keys() & (entry.model_extra or {}):
                raise InputError(f"{name} is both set and swept. Keep one of the two.")
            for swept in _points(entry.sweep):
                player, label = _build(study, role, entry, swept)
                if label in players:
                    raise InputError(f"{label} appears twice. Remove one, or give it a label of its own.")
                players[label] = player
    return players


def _build(study: Study, role: catalog.Role, entry: Entry, swept: dict[str, Any]) -> tuple[Player, str]:
    values = {**(entry.model_extra or {}), **swept}
    if isinstance(entry.kind, Player):
        for field in values.keys() - (known := [field.name for field in dataclasses.fields(entry.kind)]):
            raise unknown(f"{type(entry.kind).__name__} field", field, known)
        player = entry.kind.replace(**values) if values else entry.kind
        shown = player.settings()
    else:
        kind, shown = catalog.find(role, str(entry.kind)), dict(values)
        if not isinstance(kind, type) and "file" in values:
            values["file"], shown = study.folder / str(values["file"]), {"file": values["file"], **swept}
        player = catalog.build(kind, values)
    name, shown = (type(player).__name__, shown) if entry.label is None else (entry.label, swept)
    return player, f"{name}({', '.join(_assignments(shown))})" if shown else name


def _count(sweep: dict[str, list]) -> int:
    return math.prod(map(len, sweep.values()))


def _points(sweep: dict[str, list]) -> list[dict[str, Any]]:
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]


def _assignments(values: dict[str, Any]) -> list[str]:
    # A swept value is written in full, so that near values keep labels of their own.
    return [
        f"{name}={x:.10g}" if isinstance(x, float) else f"{name}={brief(x)}" for name, x in values.items()
    ]


@contextlib.contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"In {place}: {error}") from error.__cause__


@contextlib.contextmanager
def _importing_from(study: Study) -> Iterator[None]:
    """Let a study name a module that lies beside it. Coming last, the folder cannot shadow a library."""
    sys.path.append(folder := str(study.folder.absolute()))
    try:
        yield
    finally:
        sys.path.remove(folder)
