"""A study's results as tidy tables."""

import dataclasses
import functools
from typing import NamedTuple

import pandas as pd

from jaxsleep.simulation.estimates import estimate
from jaxsleep.simulation.measurements import Measurements
from jaxsleep.studies.records import Details, Listing, Record

LABELS = ["setting", "adversary", "learner"]


class Outcome(NamedTuple):
    """One cell, with its details and measurements unless it was skipped."""

    listing: Listing
    details: Details | None = None
    run: Measurements | None = None

    @classmethod
    def of(cls, listing: Listing, record: Record | None) -> "Outcome":
        if record:  # It may hold fewer seeds than are listed, if a run for more was stopped.
            return cls(listing, record.details, record.run.first(listing.seeds))
        return cls(listing.model_copy(update={"skipped": listing.skipped or "It has not finished."}))

    @property
    def labels(self) -> dict[str, str]:
        return {name: getattr(self.listing, name) for name in LABELS}


@dataclasses.dataclass(frozen=True, repr=False)
class StudyResults:
    """What `run_study` returns. Print it for a table of the means."""

    title: str | None
    outcomes: list[Outcome]

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell. `difference` is its loss less that of the setting's first learner, by seed."""
        rows, baselines = [], dict[str, tuple[str, Measurements]]()
        for outcome in self.outcomes:
            row, run = outcome.labels, outcome.run
            if run is not None:
                name, baseline = baselines.setdefault(row["setting"], (row["learner"], run))
                both = min(len(run.seeds), len(baseline.seeds))
                mean, _, margin = estimate(run.loss[:both, -1] - baseline.loss[:both, -1])
                row = {**row, **run.row(), "baseline": name, "difference": mean, "difference_margin": margin}
            settings = outcome.listing.swept | (outcome.details.columns if outcome.details else {})
            rows.append({**row, "skipped": outcome.listing.skipped, **settings})
        # The columns follow a cell that ran, even if the first was skipped.
        columns = dict.fromkeys(
            name for row in sorted(rows, key=lambda row: "loss" not in row) for name in row
        )
        return pd.DataFrame(rows, columns=list(columns))

    @functools.cached_property
    def curves(self) -> pd.DataFrame:
        """A row of means for each cell and checkpoint."""
        return pd.DataFrame(
            {**outcome.labels, **run.row(index)}
            for outcome in self.outcomes
            if (run := outcome.run)
            for index in range(len(run.checkpoints))
        )

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each cell, seed and checkpoint."""
        frames = {tuple(each.labels.values()): each.run.to_frame() for each in self.outcomes if each.run}
        if not frames:
            return pd.DataFrame(columns=LABELS)
        table = pd.concat(frames, names=LABELS).reset_index(LABELS).reset_index(drop=True)
        return table.astype(dict.fromkeys(LABELS, "category"))

    def __str__(self) -> str:
        from jaxsleep.studies.terminal import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"StudyResults({len(self.outcomes)} cells)"
