"""What a study asks for, from a TOML file or from Python."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from jaxsleep.game.errors import InputError, unknown
from jaxsleep.game.player import Player

Sweep = dict[str, Annotated[list[Any], pydantic.Field(min_length=1)]]


class Entry(pydantic.BaseModel, extra="allow", frozen=True):
    """A learner or adversary. Any further keys are its fields.

    Attributes:
        kind: A built-in name, `package.module:Class`, or in Python an instance.
        label: Its name in tables and plots.
        sweep: Lists of values for some fields. Every combination is run.
    """

    kind: Any
    label: str | None = None
    sweep: Sweep = {}

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_bare_kind(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, Player | str) else value


class Study(pydantic.BaseModel, frozen=True):
    """Every learner against every adversary, on the same seeds.

    `rounds`, `horizon`, `seeds`, `key` and `checkpoints` are those of `simulate`, and `sweep` may list
    several values for any of them.

    Attributes:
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
    folder: Path = pydantic.Field(Path(), exclude=True)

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
        try:
            settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"{os.fspath(path)!r} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(f"{os.fspath(path)!r} is not a TOML file in UTF-8: {error}.") from None
        return cls(**{**settings, "folder": Path(path).absolute().parent, **overrides})


def _explain(error: Any) -> str:
    place = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"])
    found = "" if error["type"] == "missing" else f" (found {error['input']!r})"
    return f"In {place}: {error['msg']}{found}."
