"""Plots of a study's tables. Each draws on a Matplotlib axis and returns it."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.lines import Line2D

from jaxsleep.game.errors import InputError
from jaxsleep.simulation.estimates import fitted_exponent
from jaxsleep.studies.wording import printable

if TYPE_CHECKING:
    from jaxsleep.tuning.search import Tuned

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^Dv<P>X"
SYMBOLS = {
    "eta": "η",
    "gamma": "γ",
    "num_actions": "actions",
    "num_awake": "awake actions",
    "num_experts": "experts",
}


def plot_regret(ax: Axes, curves: pd.DataFrame, *, learners: Sequence[str] | None = None) -> Axes:
    """Mean regret against time, with 95% bands, and each theorem's bound where it is near enough to see.

    Where L* is not exact there are two lines, for the proved limits on the regret.

    Args:
        curves: The rows of `StudyResults.curves` for one setting.
        learners: The order in which labels take colours, to keep them alike across several axes.
    """
    styles, handles = _styles(curves.learner if learners is None else learners), {}
    for label, curve in _one_setting(curves).groupby("learner", sort=False):
        columns = ["rounds", "regret_lower", "regret_upper", "regret_margin"]
        t, lower, upper, margin = (np.append(0, curve[name].fillna(0)) for name in columns)
        style = {**styles[label], "markevery": (len(t) - 1, len(t)), "clip_on": False}
        ax.fill_between(t, lower - margin, upper + margin, color=style["color"], alpha=0.15, linewidth=0)
        (handles[label],) = ax.plot(t, upper, **style)
        if not curve.exact.all():
            ax.plot(t, lower, color=style["color"], linewidth=0.7)
    bottom, top = ax.get_ylim()
    for label, curve in curves.groupby("learner", sort=False):
        if (allowed := curve.bound - curve.best_loss_lower).max() < 3 * top:
            ax.plot(curve.rounds, allowed, color=styles[label]["color"], linestyle=":")
            handles["theorem's bound"] = Line2D([], [], color="grey", linestyle=":")
    ax.set(xlim=(0, curves.rounds.max()), ylim=(bottom, None), xlabel="round")
    limits = "" if curves.exact.all() else " (proved limits)"
    ax.set_ylabel(f"regret to the best {curves.against.iloc[0]}{limits}")
    return _finish(ax, curves.setting.iloc[0], handles)


def plot_spread(ax: Axes, runs: pd.DataFrame, *, learners: Sequence[str] | None = None) -> Axes:
    """How the final regret varies from seed to seed: the median, the quartiles, 5% to 95%, and the extremes.

    Args:
        runs: The rows of `StudyResults.runs` for one setting.
    """
    last = _one_setting(runs)[runs["round"] == runs["round"].max()]
    styles, groups = (
        _styles(last.learner if learners is None else learners),
        last.groupby("learner", sort=False, observed=True),
    )
    for row, (label, seeds) in enumerate(groups):
        # Where L* is not exact, each span runs from the lower limits' quantile to the upper limits'.
        for share, width in (0, 0.6), (0.05, 2.5), (0.25, 8):
            span = seeds.regret_lower.quantile(share), seeds.regret_upper.quantile(1 - share)
            ax.plot(span, [row, row], color=styles[label]["color"], linewidth=width, solid_capstyle="butt")
        ax.plot([seeds.regret_lower.median(), seeds.regret_upper.median()], [row, row], "k|", markersize=13)
    ax.set_yticks(
        range(len(groups)), [textwrap.fill(printable(label), 24) for label, _ in groups], parse_math=False
    )
    limits = "" if last.regret_lower.equals(last.regret_upper) else ", widened to its proved limits"
    ax.set(ylim=(len(groups) - 0.5, -0.5), xlabel=f"regret{limits}\n(median, 50%, 90% and all of the seeds)")
    return _finish(ax, last.setting.iloc[0], {})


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
    mean, styles, handles = f"{y}_upper" if f"{y}_upper" in summary else y, _styles(summary[by]), {}
    for label, rows in summary[summary[mean] > 0].sort_values(x).groupby(by, sort=False):
        sizes, means, margins = (rows[name].to_numpy(float) for name in (x, mean, f"{y}_margin"))
        name = str(label)
        if len(set(sizes)) > 1:
            slope = fitted_exponent(sizes, means, margins)
            line = np.exp(np.mean(np.log(means)) + slope.lower * (np.log(sizes) - np.mean(np.log(sizes))))
            ax.plot(sizes, line, color=styles[label]["color"], linewidth=1)
            name = f"{label}: slope {slope}"
        handles[name] = ax.errorbar(sizes, means, margins, linestyle="none", **styles[label])
    limit = "" if y == "loss" or summary.exact.all() else " (upper limit)"
    ax.set(xscale="log", yscale="log")
    _name_axes(ax, x, y.replace("_", " ") + limit)
    return _finish(ax, title, handles)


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
    ax.set_xscale(**_scale_for(grid.columns))
    ax.set_yscale(**_scale_for(grid.index))
    # Levels at quantiles show the valley, which a linear scale would flatten beside the worst corner.
    levels = np.unique(np.nanquantile(grid, np.linspace(0, 1, 11) ** 1.5))
    levels = levels if len(levels) > 1 else levels + np.array([-0.5, 0.5])
    filled = ax.contourf(
        grid.columns, grid.index, grid, levels, cmap="cividis", norm=BoundaryNorm(levels, 256)
    )
    ax.figure.colorbar(filled, ax=ax, format="{x:.5g}").set_label(printable(value), parse_math=False)
    _name_axes(ax, x, y)
    return _finish(ax, title, {})


def plot_tuning(ax: Axes, tuned: "Tuned") -> Axes:
    """The objective over the one or two parameters that were moved, with the optimiser's path on it."""
    surface = tuned.surface()
    *names, value = surface.columns
    # A start at an end of its range is drawn at the edge of the grid.
    path = [tuned.path[name].clip(surface[name].min(), surface[name].max()) for name in names]
    if len(names) == 2:
        plot_surface(ax, surface, names[0], names[1], value)
    else:
        ax.set_xscale(**_scale_for(surface[names[0]]))
        ax.plot(surface[names[0]], surface[value], color=COLOURS[0])
        path.append(np.interp(np.arcsinh(1e9 * path[0]), np.arcsinh(1e9 * surface[names[0]]), surface[value]))
        _name_axes(ax, names[0], value)
    style: dict[str, Any] = {"color": COLOURS[1], "markeredgecolor": "white", "clip_on": False}
    handles = {
        "path": ax.plot(*path, ".-", color=COLOURS[1], linewidth=1, markersize=3)[0],
        "start": ax.plot(*(values[0] for values in path), "o", markersize=8, **style)[0],
        "last step": ax.plot(*(values[-1] for values in path), "*", markersize=14, **style)[0],
    }
    return _finish(ax, f"{type(tuned.learner).__name__} against {type(tuned.adversary).__name__}", handles)


def _scale_for(values: Any) -> dict[str, Any]:
    if min(values) > 0:
        return {"value": "log"}
    return {"value": "symlog", "linthresh": min(abs(x) for x in values if x), "linscale": 0.4}


def _name_axes(ax: Axes, *columns: str) -> None:
    for axis, column in zip((ax.xaxis, ax.yaxis), columns, strict=True):
        name = column.removeprefix("learner_").removeprefix("adversary_")
        axis.set_label_text(printable(SYMBOLS.get(name, name)), parse_math=False)


def _styles(labels: Iterable[str]) -> dict[Any, dict[str, Any]]:
    return {
        label: {"color": COLOURS[n % len(COLOURS)], "marker": MARKERS[n % len(MARKERS)], "markersize": 5}
        for n, label in enumerate(dict.fromkeys(labels))
    }


def _one_setting(table: pd.DataFrame) -> pd.DataFrame:
    if (count := table.setting.nunique()) != 1:
        raise InputError(f"This plot shows one setting, and the table has {count}. Select one's rows first.")
    return table


def _finish(ax: Axes, title: str, handles: dict[Any, Any]) -> Axes:
    ax.set_title(textwrap.fill(printable(title), 52), fontsize="medium", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)
    if handles:
        legend = ax.legend(
            handles.values(),
            ["?"] * len(handles),
            fontsize="small",
            edgecolor="none",
            ncols=1 + len(handles) // 9,
        )
        # Set afterwards, a label keeps a leading underscore, and dollar signs stay text.
        for text, label in zip(legend.get_texts(), handles, strict=True):
            text.set(text=printable(label), parse_math=False)
    return ax
