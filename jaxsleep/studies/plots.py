"""Plots of a study's tables. Each draws on a Matplotlib axis and returns it."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.lines import Line2D

from jaxsleep.game.errors import InputError
from jaxsleep.simulation.estimates import fitted_exponent
from jaxsleep.studies.style import COLOURS, finish, name_axes, styles_for, use_log_scale
from jaxsleep.studies.wording import printable

if TYPE_CHECKING:
    from jaxsleep.tuning.search import Tuned


def plot_regret(ax: Axes, curves: pd.DataFrame, *, learners: Sequence[str] | None = None) -> Axes:
    """Mean regret against time, with 95% bands, and each theorem's bound where it is near enough to see.

    Where L* is not exact there are two lines, for the proved limits on the regret.

    Args:
        curves: The rows of `StudyResults.curves` for one setting.
        learners: The order in which labels take colours, to keep them alike across several axes.
    """
    styles, handles = styles_for(curves.learner if learners is None else learners), {}
    for label, curve in _one_setting(curves).groupby("learner", sort=False):
        columns = ["rounds", "regret_lower", "regret_upper", "regret_margin"]
        t, lower, upper, margin = (np.append(0, curve[name].fillna(0)) for name in columns)
        style = {**styles[label], "markevery": (len(t) - 1, len(t)), "clip_on": False}
        ax.fill_between(t, lower - margin, upper + margin, color=style["color"], alpha=0.15, linewidth=0)
        (handles[label],) = ax.plot(t, upper, label=printable(label), **style)
        if not curve.exact.all():
            ax.plot(t, lower, color=style["color"], linewidth=0.7)
    bottom, top = ax.get_ylim()
    for label, curve in curves.groupby("learner", sort=False):
        if (allowed := curve.bound - curve.best_loss_lower).max() < 3 * top:
            ax.plot(curve.rounds, allowed, color=styles[label]["color"], linestyle=":")
            handles["theorem's bound"] = Line2D([], [], color="grey", linestyle=":")
    ax.set(xlim=(0, curves.rounds.max()), ylim=(bottom, None), xlabel="round")
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    limits = "" if curves.exact.all() else " (proved limits)"
    ax.set_ylabel(f"regret to the best {curves.against.iloc[0]}{limits}")
    return finish(ax, curves.setting.iloc[0], handles)


def plot_spread(ax: Axes, runs: pd.DataFrame, *, learners: Sequence[str] | None = None) -> Axes:
    """How the final regret varies from seed to seed: the median, the quartiles, 5% to 95%, and the extremes.

    Args:
        runs: The rows of `StudyResults.runs` for one setting.
    """
    last = _one_setting(runs)[runs["round"] == runs["round"].max()]
    styles, groups = (
        styles_for(last.learner if learners is None else learners),
        last.groupby("learner", sort=False, observed=True),
    )
    for row, (label, seeds) in enumerate(groups):
        # Where L* is not exact, each span runs from the lower limits' quantile to the upper limits'.
        for share, width in (0, 0.6), (0.05, 2.5), (0.25, 8):
            span = seeds.regret_lower.quantile(share), seeds.regret_upper.quantile(1 - share)
            ax.plot(span, [row, row], color=styles[label]["color"], linewidth=width, solid_capstyle="butt")
        ax.plot([seeds.regret_lower.median(), seeds.regret_upper.median()], [row, row], "k|", markersize=13)
    ax.set_yticks(
        range(len(groups)),
        [textwrap.fill(printable(label), 32) for label, _ in groups],
        parse_math=False,
        fontsize="small",
    )
    limits = "" if last.regret_lower.equals(last.regret_upper) else ", widened to its proved limits"
    ax.set(ylim=(len(groups) - 0.5, -0.5), xlabel=f"regret{limits}\n(median, 50%, 90% and all of the seeds)")
    return finish(ax, last.setting.iloc[0], {})


def plot_scaling(
    ax: Axes,
    summary: pd.DataFrame,
    x: str = "rounds",
    y: str = "regret",
    *,
    by: str = "learner",
    title: str = "",
) -> Axes:
    """A mean against a size on log-log axes, with each line's fitted slope. Means of 0 or less are left out.

    Args:
        summary: Rows of `StudyResults.summary`.
        x: The column of sizes, such as "rounds" or "adversary_num_awake".
        y: "loss", "regret", "ratio" or "alpha_regret". Where L* is not exact, the upper limit is drawn.
        by: The column whose values get a line each.
    """
    mean, styles, handles = f"{y}_upper" if f"{y}_upper" in summary else y, styles_for(summary[by]), {}
    if (shown := summary[summary[mean] > 0]).empty:
        raise InputError(f"No mean {y} is above 0, so none fits on a log scale. Plot another quantity.")
    for label, rows in shown.groupby(by, sort=False):
        sizes, means, margins = (rows[name].to_numpy(float) for name in (x, mean, f"{y}_margin"))
        name = str(label)
        if len(set(sizes)) > 1:
            slope = fitted_exponent(sizes, means, margins)
            line = np.exp(np.mean(np.log(means)) + slope.lower * (np.log(sizes) - np.mean(np.log(sizes))))
            ax.plot(sizes, line, color=styles[label]["color"], linewidth=1)
            name = f"{label}: slope {slope}"
        handles[name] = ax.errorbar(sizes, means, margins, linestyle="none", **styles[label])
    limit = "" if y == "loss" or summary.exact.all() else " (upper limit)"
    use_log_scale(ax, "x", shown[x])
    use_log_scale(ax, "y", shown[mean])
    name_axes(ax, x, y.replace("_", " ") + limit)
    return finish(ax, title, handles)


def plot_surface(
    ax: Axes,
    table: pd.DataFrame,
    x: str = "learner_eta",
    y: str = "learner_gamma",
    value: str = "loss",
    *,
    title: str = "",
) -> Axes:
    """A value over a full grid of two rates, such as a study's sweep or `Tuned.surface()`."""
    grid = table.pivot_table(index=y, columns=x, values=value)
    if min(grid.shape) < 2:
        raise InputError(f"A surface needs two or more values of both {x} and {y}. Sweep them.")
    use_log_scale(ax, "x", grid.columns)
    use_log_scale(ax, "y", grid.index)
    # Levels at quantiles show the valley, which a linear scale would flatten beside the worst corner.
    levels = np.unique(np.nanquantile(grid, np.linspace(0, 1, 11) ** 1.5))
    levels = levels if len(levels) > 1 else levels + np.array([-0.5, 0.5])
    filled = ax.contourf(
        grid.columns, grid.index, grid, levels, cmap="cividis", norm=BoundaryNorm(levels, 256)
    )
    ax.figure.colorbar(filled, ax=ax, format="{x:.5g}").set_label(printable(value), parse_math=False)
    name_axes(ax, x, y)
    return finish(ax, title, {})


def plot_tuning(ax: Axes, tuned: "Tuned") -> Axes:
    """The objective over the one or two parameters that were moved, with the optimiser's path on it."""
    surface = tuned.surface()
    *names, value = surface.columns
    # A start at an end of its range is drawn at the edge of the grid.
    path = [tuned.path[name].clip(surface[name].min(), surface[name].max()) for name in names]
    if len(names) == 2:
        plot_surface(ax, surface, names[0], names[1], value)
    else:
        use_log_scale(ax, "x", surface[names[0]])
        ax.plot(surface[names[0]], surface[value], color=COLOURS[0])
        path.append(np.interp(np.arcsinh(1e9 * path[0]), np.arcsinh(1e9 * surface[names[0]]), surface[value]))
        name_axes(ax, names[0], value)
    style: dict[str, Any] = {"color": COLOURS[1], "markeredgecolor": "white", "clip_on": False}
    handles = {
        "path": ax.plot(*path, ".-", color=COLOURS[1], linewidth=1, markersize=3)[0],
        "start": ax.plot(*(values[0] for values in path), "o", markersize=8, **style)[0],
        "last step": ax.plot(*(values[-1] for values in path), "*", markersize=14, **style)[0],
    }
    return finish(ax, f"{type(tuned.learner).__name__} against {type(tuned.adversary).__name__}", handles)


def _one_setting(table: pd.DataFrame) -> pd.DataFrame:
    if (count := table.setting.nunique()) != 1:
        raise InputError(f"This plot shows one setting, and the table has {count}. Select one's rows first.")
    return table
