"""The rows of a text file or a worksheet, gathered into columns."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from jaxsleep.data.cells.column import Column, as_text
from jaxsleep.data.limits import check_size
from jaxsleep.data.options import Options
from jaxsleep.data.sources.header import HEAD_ROWS, Sheet, choose_columns, find_header
from jaxsleep.data.wording import counted, listed
from jaxsleep.game.errors import InputError

CELLS_PER_BLOCK = 2**16


def gather(
    rows: Iterator[list[Any]], options: Options, *, aligned: bool = False, among_semicolons: bool = False
) -> Sheet:
    """The columns in use, from the rows below the header.

    Args:
        rows: Every row, empty ones too, so that their numbers are those that a spreadsheet shows.
        options: Which columns to keep.
        aligned: Whether runs of spaces separate the cells, so that an empty one leaves no trace.
        among_semicolons: Whether semicolons do.
    """
    head = list(itertools.islice(rows, HEAD_ROWS))
    header_at = find_header(head, options)
    header = head[header_at]
    names = [as_text(cell) for cell in header]
    named, others = choose_columns(names, options)
    used = sorted({*named.values(), *others})

    body = _Body(header, header_at + 1, aligned)
    blocks, num_rows = [], 0
    for block in body.blocks(itertools.chain(head[header_at + 1 :], rows)):
        num_rows += len(block)
        check_size(num_rows, len(used))
        blocks.append(_shared(block[:, used]))
    if not num_rows:
        raise InputError(f"There are no rows below the header, which is {listed(names)}.")
    cells = np.concatenate(blocks)
    numbers = np.delete(np.arange(num_rows + len(body.skipped)), body.skipped) + header_at + 2
    columns = {
        at: Column(names[at], pd.Series(cells[:, index], dtype=object, copy=False), numbers, among_semicolons)
        for index, at in enumerate(used)
    }

    notes = {}
    if any(as_text(cell) for row in head[:header_at] for cell in row):
        notes["header"] = f"row {header_at + 1}; the text above it is ignored"
    if body.num_short:
        notes["short rows"] = f"{counted(body.num_short, 'row')} ending early, filled with empty cells"
    return Sheet({name: columns[at] for name, at in named.items()}, [columns[at] for at in others], notes)


def _shared(block: np.ndarray) -> np.ndarray:
    """`block` with equal cells held once, so that a label costs a pointer a row and not a string."""
    cells = block.ravel().tolist()
    first: dict[Any, Any] = {}
    return np.fromiter(map(first.setdefault, cells, cells), object, len(cells)).reshape(block.shape)


class _Body:
    """The rows below a header, made as wide as it is, without empty rows and copies of the header."""

    def __init__(self, header: list[Any], header_row: int, aligned: bool) -> None:
        self.header, self.header_row, self.aligned = header, header_row, aligned
        self.skipped: list[int] = []
        self.num_short = 0

    def blocks(self, rows: Iterator[list[Any]]) -> Iterator[np.ndarray]:
        header, width = self.header, len(self.header)
        cells: list[Any] = []
        for index, row in enumerate(rows):
            is_usual = len(row) == width and str(row[0]).strip() and row != header
            if not is_usual:
                if row == header or not "".join(map(str, row)).strip():
                    self.skipped.append(index)
                    continue
                row = self._fitted(row, self.header_row + 1 + index)
            cells += row
            if len(cells) >= CELLS_PER_BLOCK:
                yield np.fromiter(cells, object, len(cells)).reshape(-1, width)
                cells = []
        yield np.fromiter(cells, object, len(cells)).reshape(-1, width)

    def _fitted(self, row: list[Any], number: int) -> list[Any]:
        width = len(self.header)
        is_short = len(row) < width and any(map(as_text, self.header[len(row) :]))
        if any(map(as_text, row[width:])) or (is_short and self.aligned):
            fix = "Write NA in empty cells, and put" if is_short else "Put"
            raise InputError(
                f"Row {number} has {counted(len(row), 'cell')}, but the header in row {self.header_row} has "
                f"{width}: {listed([as_text(cell) for cell in row])}. {fix} double quotes around a cell that "
                "holds the separator, or name the right one with separator=."
            )
        self.num_short += is_short
        return row[:width] + [""] * (width - len(row))
