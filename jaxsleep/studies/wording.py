"""A summary's numbers in words, the same in every output."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from jaxsleep.simulation.estimates import Estimate

LEGEND = "Means over seeds ± 95% margins. Differences are paired by seed."
INEXACT = "'a to b': L* is proved only within limits."
VACUOUS = "(vacuous): the bound is at least the number of rounds."


class Section(NamedTuple):
    """One setting's table."""

    heading: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def printable(text: Any) -> str:
    """`text` with control characters spelled out, so that a label cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def sections(summary: pd.DataFrame) -> Iterator[Section]:
    for setting, cells in summary.groupby("setting", sort=False):
        played, skipped = cells[cells.skipped.isna()], cells[cells.skipped.notna()]
        notes = [printable(f"Skipped {cell.learner}: {cell.skipped}") for cell in skipped.itertuples()]
        if played.empty:
            yield Section(printable(setting), [], [], notes)
            continue
        first = played.iloc[0]
        heading = f"{printable(setting)}: {first.rounds:,.0f} rounds, {first.seeds:,.0f} seed(s)"
        header = ["learner", "loss L", "difference", "regret", "L / L*", "bound on L"]
        rows = [_row(cell) for _, cell in played.iterrows()]
        if len(rows) == 1:
            header, rows = header[:2] + header[3:], [rows[0][:2] + rows[0][3:]]
        if played.best_loss_upper.nunique() == 1:
            notes.insert(0, f"Best {first.against}: L* = {_mean(first, 'best_loss')}")
        rates = (
            f"{printable(cell.learner)}: {used}" for _, cell in played.iterrows() if (used := _rates(cell))
        )
        yield Section(heading, header, rows, [*notes, *rates])


def legend(summary: pd.DataFrame) -> list[str]:
    played = summary[summary.skipped.isna()]
    applies = {LEGEND: True, INEXACT: not played.exact.all(), VACUOUS: (played.bound >= played.rounds).any()}
    return [note for note, wanted in applies.items() if wanted]


def _row(cell: pd.Series) -> list[str]:
    bound = (
        "none" if pd.isna(cell.bound) else f"{cell.bound:,.0f}{' (vacuous)' * (cell.bound >= cell.rounds)}"
    )
    difference = "" if cell.baseline == cell.learner else _mean(cell, "difference")
    return [
        printable(cell.learner),
        _mean(cell, "loss"),
        difference,
        _mean(cell, "regret"),
        _mean(cell, "ratio"),
        bound,
    ]


def _mean(cell: pd.Series, name: str) -> str:
    lower, upper = (cell.get(f"{name}_{end}", cell.get(name)) for end in ("lower", "upper"))
    return str(Estimate(lower, upper, cell[f"{name}_margin"]))


def _rates(cell: pd.Series) -> str:
    """The real-valued settings that were used and that the label does not show."""
    prefix = "learner_"
    used = {str(name).removeprefix(prefix): x for name, x in cell.items() if str(name).startswith(prefix)}
    hidden = {name: x for name, x in used.items() if isinstance(x, float) and f"{name}=" not in cell.learner}
    return ", ".join(f"{name}={value:.4g}" for name, value in hidden.items() if pd.notna(value))
