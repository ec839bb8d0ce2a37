"""A study's results as tables for a terminal."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxsleep.studies.results import StudyResults
from jaxsleep.studies.wording import legend, sections


def as_text(results: StudyResults) -> str:
    # A table takes the width that it needs, since a wrapped or shortened number would mislead.
    console = Console(file=(text := io.StringIO()), width=10_000, force_jupyter=False, color_system=None)
    for section in sections(results):
        console.print(Text(section.heading))
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for name in section.header:
            table.add_column(Text(name), justify="left" if name in ("learner", "rates") else "right")
        for row in section.rows:
            table.add_row(*map(Text, row))
        console.print(table, *(Text(f" {note}") for note in section.notes), sep="\n", end="\n\n")
    return text.getvalue() + "\n".join(legend(results.summary))
