"""Plots of a study's tables. Each draws on a Matplotlib axis and returns it."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from jaxsleep.game.errors import InputError
from jaxsleep.studies.wording import printable

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^Dv<P>X"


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
        legend = ax.legend(handles.values(), ["?"] * len(handles), fontsize="small", frameon=False)
        # Set afterwards, a label keeps a leading underscore, and dollar signs stay text.
        for text, label in zip(legend.get_texts(), handles, strict=True):
            text.set(text=printable(label), parse_math=False)
    return ax
