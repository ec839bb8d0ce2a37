"""Run a study's cells."""

import itertools
import os
from pathlib import Path

from jaxsleep.simulation.plan import Resources
from jaxsleep.simulation.result import Result
from jaxsleep.simulation.simulate import play
from jaxsleep.studies.cells import expand
from jaxsleep.studies.reports import write_reports
from jaxsleep.studies.results import Outcome, StudyResults
from jaxsleep.studies.study import Study


def run_study(
    study: Study | str | os.PathLike[str], out: str | os.PathLike[str] | None = None
) -> StudyResults:
    """Run a study, or a study file, and write its tables and plots into the folder `out` if one is given."""
    study = study if isinstance(study, Study) else Study.from_file(study)
    cells, outcomes = expand(study), []
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
    for _, rivals in itertools.groupby(cells, lambda cell: cell.setting):
        first: Result | None = None
        for cell in rivals:
            columns = {"learner": cell.learner, "adversary": cell.adversary, "setting": cell.setting}
            if cell.job is None:
                outcomes.append(Outcome({**columns, "skipped": cell.skipped}, None))
                continue
            result = play(cell.job, Resources())
            result.share_hindsight(first := first or result)
            columns |= {**result.match.columns(), "key": cell.options["key"]}
            outcomes.append(Outcome(columns, result.measurements(curve=True)))
    results = StudyResults(study.title, outcomes)
    if out is not None:
        write_reports(results, Path(out))
    return results
