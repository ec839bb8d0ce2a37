"""The look that all plots share. Users' text is never read as markup."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from jaxsleep.studies.wording import printable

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


def styles_for(labels: Iterable[str]) -> dict[Any, dict[str, Any]]:
    return {
        label: {"color": COLOURS[n % len(COLOURS)], "marker": MARKERS[n % len(MARKERS)], "markersize": 5}
        for n, label in enumerate(dict.fromkeys(labels))
    }


def use_log_scale(ax: Axes, name: str, values: Any) -> None:
    """Put the "x" or "y" axis on a log scale that also has room for 0, with ticks that do not collide."""
    values, axis = np.unique(np.asarray(values, float)), getattr(ax, f"{name}axis")
    least = abs(values[values != 0]).min(initial=np.inf)
    options = {"value": "log"} if values[0] > 0 else {"value": "symlog", "linthresh": least, "linscale": 0.4}
    getattr(ax, f"set_{name}scale")(**options)
    if name == "x" and len(values) <= 7:
        axis.set_major_locator(ticker.FixedLocator(values.tolist()))
    elif values[0] > 0 and values[-1] < 100 * values[0]:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if values[-1] > 5 * values[0] else "all"))
    axis.set_major_formatter("{x:,.6g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def name_axes(ax: Axes, *columns: str) -> None:
    for axis, column in zip((ax.xaxis, ax.yaxis), columns, strict=True):
        name = column.removeprefix("learner_").removeprefix("adversary_")
        axis.set_label_text(printable(SYMBOLS.get(name, name)), parse_math=False)


def finish(ax: Axes, title: str, handles: dict[Any, Any]) -> Axes:
    ax.set_title(textwrap.fill(printable(title), 52), fontsize="medium", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)
    if handles:
        labels = [textwrap.fill(printable(label), 60) for label in handles]
        longest, options = max(map(len, labels)), dict[str, Any](fontsize="small", edgecolor="none")
        # Inside, a large legend covers the lines, but only a layout engine makes room for it below.
        if (len(labels) > 5 or longest > 36) and ax.get_figure(root=True).get_layout_engine():  # type: ignore[union-attr]
            options |= {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, -0.17),
                "ncols": max(64 // (longest + 8), 1),
            }
        legend = ax.legend(handles.values(), ["?"] * len(labels), **options)
        # Set afterwards, a label keeps a leading underscore, and dollar signs stay text.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
    return ax


def extra_height(ax: Axes) -> float:
    """The inches that a legend below the axis, or a long list of labels beside it, needs."""
    legend = ax.get_legend()
    below = (
        legend.get_window_extent().height / ax.figure.dpi
        if legend and legend.get_bbox_to_anchor().y1 < ax.bbox.y0
        else 0
    )
    listed = isinstance(ax.yaxis.get_major_locator(), ticker.FixedLocator)
    return below + listed * max(0.3 * len(ax.get_yticks()) - 2.8, 0)
