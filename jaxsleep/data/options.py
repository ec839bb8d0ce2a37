"""The options of `read_table`, checked before the file is opened, and the layout that they choose."""

import dataclasses
import math
import numbers
from collections.abc import Iterable
from typing import Any, Self

from jaxsleep.data.cells.column import as_text, folded
from jaxsleep.data.wording import quoted
from jaxsleep.game.errors import InputError, unknown
from jaxsleep.game.parameters import whole_number

VALUE_KINDS = ("rank", "loss", "reward")
CHOICES = {
    "wide": VALUE_KINDS,
    "draws": ("lose", "drop", "half"),
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": (".", ","),
}
# How many columns each option names; None is any number.
NUM_COLUMNS = {
    "round": None,
    "time": None,
    "pair": 2,
    "scores": 2,
    **dict.fromkeys(["action", *VALUE_KINDS, "winner", "loser", "outcome"], 1),
}
# The sets of options that choose a layout, and the options that may go with them.
RECIPES = [
    ("long", ["round", "action", "rank"], ["time", "asleep", "top"]),
    ("long", ["round", "action", "loss"], ["time", "asleep", "loss_range"]),
    ("long", ["round", "action", "reward"], ["time", "asleep", "loss_range"]),
    ("matches", ["winner", "loser"], ["time"]),
    ("matches", ["pair", "scores"], ["time", "asleep", "draws"]),
    ("matches", ["pair", "outcome"], ["time", "asleep", "draws"]),
    ("wide", ["wide"], ["round", "time", "asleep", "top", "loss_range"]),
]
HOW_TO_CHOOSE = (
    "For a row per round and action, give round=, action= and one of rank=, loss= or reward=. "
    "For a match a row, give winner= and loser=, or pair= with scores= or outcome=. "
    "For a column per action, give wide='loss', 'reward' or 'rank'."
)
ABOUT_THE_FILE = {"date_order", "decimal", "separator", "encoding", "sheet"}


@dataclasses.dataclass(frozen=True)
class Options:
    """The keywords of `read_table`. Each one that names columns holds a tuple, empty if it was not given."""

    round: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    rank: tuple[str, ...] = ()
    loss: tuple[str, ...] = ()
    reward: tuple[str, ...] = ()
    top: int = 1
    time: tuple[str, ...] = ()
    winner: tuple[str, ...] = ()
    loser: tuple[str, ...] = ()
    pair: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    outcome: tuple[str, ...] = ()
    draws: str = "lose"
    wide: str | None = None
    asleep: tuple[str, ...] = ()
    loss_range: tuple[float, float] | None = None
    date_order: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    @classmethod
    def checked(cls, **given: Any) -> Self:
        given = {name: value for name, value in given.items() if value is not None}
        return cls(**{name: _checked(name, value) for name, value in given.items()})

    @property
    def given(self) -> set[str]:
        """The options in use that say what the table means, as opposed to how it was saved."""
        fields = dataclasses.fields(self)
        return {field.name for field in fields if getattr(self, field.name) != field.default} - ABOUT_THE_FILE

    @property
    def columns(self) -> list[str]:
        return [column for option in NUM_COLUMNS for column in getattr(self, option)]

    @property
    def value_kind(self) -> str:
        """Which of ranks, losses and rewards a long or wide table holds."""
        return self.wide or next(kind for kind in VALUE_KINDS if getattr(self, kind))

    def layout(self) -> str:
        """The one layout that the options spell out in full."""
        layout, needed, allowed = max(RECIPES, key=lambda recipe: _fit(recipe[1], self.given))
        if missing := [name for name in needed if name not in self.given]:
            cause = f"{_spelled(missing)} missing" if self.given & set(needed) else "no layout is named"
            raise InputError(f"The options do not say how to read the table: {cause}. {HOW_TO_CHOOSE}")
        if extra := sorted(self.given - {*needed, *allowed}):
            raise InputError(
                f"{_spelled(extra)} of no use with {', '.join(f'{name}=' for name in needed)}. "
                f"The options that go with that are {', '.join(f'{name}=' for name in allowed)}."
            )
        if self.wide and (extra := sorted(self.given & {"loss_range" if self.wide == "rank" else "top"})):
            raise InputError(f"{_spelled(extra)} of no use with wide={self.wide!r}. Leave it out.")
        self._check_roles_differ()
        return layout

    def _check_roles_differ(self) -> None:
        roles: dict[str, str] = {}
        for option in NUM_COLUMNS:
            for column in getattr(self, option) if option != "time" else ():
                # Columns that differ in case alone are told apart, so only the exact name counts.
                if column in roles:
                    raise InputError(
                        f"Column {quoted(column)} is named twice, by {roles[column]}= and {option}=. "
                        "Give each its own column."
                    )
                roles[column] = option


def _fit(needed: list[str], given: set[str]) -> tuple[bool, int]:
    return given.issuperset(needed), len(given.intersection(needed))


def _spelled(names: list[str]) -> str:
    return " and ".join(f"{name}=" for name in names) + (" is" if len(names) == 1 else " are")


def _checked(name: str, value: Any) -> Any:
    if name in NUM_COLUMNS:
        columns = _texts(name, value)
        if columns and NUM_COLUMNS[name] not in (None, len(columns)):
            expected = "one column" if NUM_COLUMNS[name] == 1 else "two columns"
            raise InputError(f"{name} is {value!r}, but must name {expected}.")
        return columns
    if name == "asleep":
        return tuple(map(folded, _texts(name, value)))
    if name == "top":
        return whole_number(name, value, 1)
    if name == "loss_range":
        return _range(value)
    if not isinstance(value, str):
        raise InputError(f"{name} is {value!r}, but must be text, such as {_example(name)!r}.")
    if name in CHOICES and value not in CHOICES[name]:
        raise unknown(f"{name}= choice", value, CHOICES[name])
    if name == "separator":
        value = "\t" if value == r"\t" else value  # A tab is hard to type in a shell.
        if len(value) != 1 or value in '"\r\n':
            raise InputError(f"separator is {value!r}, but must be one character, such as ';'.")
    return value


def _example(name: str) -> str:
    return (
        CHOICES[name][0] if name in CHOICES else {"separator": ";", "encoding": "cp1252"}.get(name, "Sheet1")
    )


def _texts(name: str, value: Any) -> tuple[str, ...]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    # A set has no order, and the order of columns matters.
    unordered = isinstance(value, set | frozenset) and name != "asleep"
    if unordered or not all(isinstance(each, str | numbers.Real) for each in values):
        raise InputError(f"{name} is {value!r}, but must be text or a list of texts.")
    return tuple(map(as_text, values))


def _range(value: Any) -> tuple[float, float]:
    ends = list(value) if isinstance(value, Iterable) else []
    if len(ends) == 2 and all(isinstance(end, numbers.Real) for end in ends):
        low, high = map(float, ends)
        if 0 < high - low < math.inf:
            return low, high
    raise InputError(f"loss_range is {value!r}, but must be two finite numbers, the smaller first.")
