"""What a study asks for, from a TOML file or from Python."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from jaxsleep.game.errors import InputError, unknown
from jaxsleep.game.learner import Against
from jaxsleep.game.player import Player
from jaxsleep.studies.files import read_toml

Sweep = dict[str, Annotated[list[Any], pydantic.Field(min_length=1)]]


class Entry(pydantic.BaseModel, extra="allow", frozen=True):
    """A learner or adversary. Any further keys are its fields.

    Attributes:
        kind: A built-in name, `package.module:Class`, or in Python an instance.
        label: Its name in tables and plots.
        sweep: Lists of values for some fields. Every combination is run.
        tune: Whether to tune the learner for each setting first, or the options of `tune` to do it with.
    """

    kind: Any
    tune: bool | dict[str, Any] = False
    label: str | None = None
    sweep: Sweep = {}

    @property
    def tune_options(self) -> dict[str, Any] | None:
        return {} if self.tune is True else None if self.tune is False else self.tune

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_bare_kind(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, Player | str) else value


class Study(pydantic.BaseModel, frozen=True):
    """Every learner against every adversary, on the same seeds.

    `rounds`, `horizon`, `seeds`, `key` and `checkpoints` are those of `simulate`, and `sweep` may list
    several values for any of them.

    Attributes:
        against: The comparator, as for `Result.regret`.
        seconds: The effort of the search for the best ranking, likewise.
        quick: Settings that take the place of the others in a quick trial.
        folder: Where relative paths and users' modules are looked for: a study file's own folder.
    """

    learners: list[Entry] = pydantic.Field(min_length=1)
    adversaries: list[Entry] = pydantic.Field(min_length=1)
    title: str | None = None
    rounds: int | None = None
    horizon: int | None = None
    seeds: int = 1024
    key: int = 0
    checkpoints: int | list[int] = 20
    sweep: Sweep = {}
    against: Against | None = None
    seconds: pydantic.NonNegativeFloat | None = None
    quick: dict[str, Any] = {}
    folder: Path = Path()

    def __init__(self, /, **settings: Any) -> None:
        for name in settings.keys() - type(self).model_fields.keys():
            raise unknown("study setting", name, type(self).model_fields)
        try:
            super().__init__(**settings)
        except pydantic.ValidationError as error:
            raise InputError(" ".join(map(_explain, error.errors()))) from None

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Read a TOML study file. Keyword arguments replace its top-level settings."""
        return cls(**{**read_toml(path), "folder": Path(path).absolute().parent, **overrides})

    def quickly(self) -> Self:
        """A small trial: few seeds, tuning steps and rounds, and the first value of each entry's sweeps."""

        def small(entry: Entry) -> Entry:
            sweep, options = {name: values[:1] for name, values in entry.sweep.items()}, entry.tune_options
            tune = options is not None and {**options, "steps": 2, "holdout": 0}
            return entry.model_copy(update={"sweep": sweep, "tune": tune})

        settings: dict[str, Any] = dict(self) | {
            "seeds": min(self.seeds, 16),
            "checkpoints": 4,
            "sweep": {},
            "seconds": 0.0,
        }
        lengths = [x for x in [self.rounds, *self.sweep.get("rounds", [])] if isinstance(x, int)]
        if lengths or any("rounds" in key for key in self.sweep):
            settings["rounds"] = min([*lengths, 200])
        settings |= {role: list(map(small, getattr(self, role))) for role in ("learners", "adversaries")}
        settings |= self.quick
        return type(self)(**{name: x for name, x in settings.items() if name not in settings["sweep"]})


def _explain(error: Any) -> str:
    place = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"])
    found = "" if error["type"] == "missing" else f" (found {error['input']!r})"
    return f"In {place}: {error['msg']}{found}."
