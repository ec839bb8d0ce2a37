"""The files that a study leaves in its folder."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from jaxsleep.studies.files import replacing, write_csv
from jaxsleep.studies.plots import plot_regret
from jaxsleep.studies.results import StudyResults


def write_reports(results: StudyResults, folder: Path) -> None:
    write_csv(results.summary, folder / "summary.csv")
    write_csv(results.curves, folder / "curves.csv")
    settings = results.curves.groupby("setting", sort=False)
    columns = min(len(settings), 3)
    rows = math.ceil(len(settings) / columns)
    figure = Figure(figsize=(4.8 * columns, 3.8 * rows), layout="constrained")
    for index, (_, curves) in enumerate(settings, 1):
        plot_regret(figure.add_subplot(rows, columns, index), curves, learners=results.curves.learner)
    with replacing(folder / "regret.png") as file:
        figure.savefig(file, format="png", dpi=150)
