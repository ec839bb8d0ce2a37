"""Which round each row belongs to, and the order in which the rounds are played."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxsleep.data.cells.column import Column
from jaxsleep.data.cells.dates import read_dates
from jaxsleep.data.cells.numbers import read_numbers
from jaxsleep.data.options import Options
from jaxsleep.data.wording import counted, quoted
from jaxsleep.game.errors import InputError


class Key(NamedTuple):
    """A column as whole numbers: `codes` tell values apart, and `order` sorts them if they can be sorted."""

    codes: np.ndarray
    order: np.ndarray | None
    description: str
    spelled_twice: bool = False


def order_rounds(
    keys: Sequence[Column], times: Sequence[Column], num_rows: int, options: Options
) -> tuple[np.ndarray, dict[str, str]]:
    """Each row's round, counted from 0 in playing order, and notes. Without keys, each row is a round."""
    by_time = [_time_key(column, options) for column in times]
    by_round = [_round_key(column, options, only_breaks_ties=bool(times)) for column in keys]
    groups = _groups(by_round) if keys else np.arange(num_rows)
    # Sorting by a column that follows a text one would interleave seasons, say, by their week numbers.
    sorting = [*by_time, *itertools.takewhile(lambda key: key.order is not None, by_round)]
    rows_in_order = np.lexsort([groups, *(key.order for key in reversed(sorting))])  # type: ignore[list-item]
    sequence = pd.unique(groups[rows_in_order])
    rounds = np.argsort(sequence)[groups]

    steps = [key.description for key in sorting]
    if not keys or len(sorting) < len(by_time) + len(by_round):
        steps.append("first appearance" if keys else "row")
    notes = {"order": "by " + ", then ".join(dict.fromkeys(steps))}
    if keys and times and (spread := (np.bincount(_firsts(groups, by_time)) > 1).sum()):
        notes["times"] = f"{counted(spread, 'round')} with several times, placed at the earliest"
    for column, key in zip(keys, by_round, strict=True):
        if key.spelled_twice:
            notes["round keys"] = f"{quoted(column.name)} spells a number in two ways; those are two rounds"
    return rounds, notes


def _groups(keys: Sequence[Key], within: np.ndarray | int = 0) -> np.ndarray:
    """One code for each combination of the keys, numbered by first appearance."""
    groups = np.asarray(within)
    for key in keys:
        groups = pd.factorize(groups * (key.codes.max() + 1) + key.codes)[0]
    return groups


def _firsts(groups: np.ndarray, times: Sequence[Key]) -> np.ndarray:
    """Each group, once for every different time in it."""
    return groups[np.unique(_groups(times, groups), return_index=True)[1]]


def _time_key(column: Column, options: Options) -> Key:
    key = _key(column, options, "a time")
    if key.order is None:
        unread = np.isnan(read_numbers(column, options.decimal))
        column.refuse(
            unread | unread.all() | ~unread.any(),
            "time= needs numbers or dates, such as 2024-01-31, in every row.",
        )
    return key


def _round_key(column: Column, options: Options, only_breaks_ties: bool) -> Key:
    if only_breaks_ties:
        with contextlib.suppress(InputError):
            return _key(column, options, "a round")
        return Key(column.filled("a round")[0], None, "")
    return _key(column, options, "a round")


def _key(column: Column, options: Options, meaning: str) -> Key:
    name = quoted(column.name)
    if column.cells.dtype.kind in "iufM" and column.cells.notna().all():
        codes = pd.factorize(column.cells, sort=True)[0]
        return Key(codes, codes, f"{name} ({'dates' if column.cells.dtype.kind == 'M' else 'numbers'})")
    codes, texts = column.filled(meaning)
    if (numbers := _as_numbers(column, options)) is not None:
        values, order = np.unique(numbers, return_inverse=True)
        return Key(codes, order[codes], f"{name} (numbers)", spelled_twice=len(values) < len(texts))
    if dates := read_dates(column, options.date_order):
        order = np.unique(dates[0], return_inverse=True)[1][codes]
        return Key(order, order, f"{name} ({dates[1]})")
    return Key(codes, None, "")


def _as_numbers(column: Column, options: Options) -> np.ndarray | None:
    """The number that each distinct text stands for, if they all do."""
    codes, texts = column.distinct
    if all(text.isdecimal() and len(text) < 40 for text in texts):
        return np.array([int(text) for text in texts], object if max(map(len, texts)) > 18 else int)
    if not all(any(map(str.isdecimal, text)) and ":" not in text for text in texts):
        return None
    one_of_each = np.zeros(len(column), bool)
    one_of_each[np.unique(codes, return_index=True)[1]] = True
    numbers = read_numbers(column.only(one_of_each), options.decimal)
    return numbers if np.isfinite(numbers).all() else None
