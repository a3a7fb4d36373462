"""Plots, as data URIs."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from tagloom.report.pages import data_uri

MOST_LINES = 10
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "text.parse_math": False,
}


@rc_context(STYLE)
def line_plot(
    lines: Mapping[str, Mapping[Any, float]],
    width: float = 6.5,
    intervals: Mapping[str, Sequence[tuple[float, float]]] | None = None,
    **axes_settings: Any,
) -> str:
    """Draw named lines, each given as x -> y, and perhaps a band with an interval for each point."""
    figure = Figure((width, 2.8), layout="constrained")
    axes = figure.subplots(subplot_kw=axes_settings)
    for label, line in list(lines.items())[:MOST_LINES]:
        (drawn,) = axes.plot(list(line), list(line.values()), "o-", markersize=3.5, label=label)
        if intervals:
            axes.fill_between(
                list(line), *np.transpose(intervals[label]), color=drawn.get_color(), alpha=0.13, lw=0
            )
    if any(lines):
        figure.legend(loc="outside right upper", frameon=False)
    return _uri(figure)


@rc_context(STYLE)
def interval_plot(intervals: Mapping[str, np.ndarray], features: Sequence[str], values: np.ndarray) -> str:
    """Draw a panel for each feature, with each named (3, features) low, middle and high over the values."""
    figure = Figure((11, 0.9 + 0.3 * len(intervals)), layout="constrained")
    names = list(intervals)
    for j, axes in enumerate(figure.subplots(1, len(features), sharey=True)):
        for row, (low, middle, high) in enumerate(bounds[:, j] for bounds in intervals.values()):
            axes.plot([low, high], [row, row], linewidth=7, solid_capstyle="butt", alpha=0.6, color=f"C{row}")
            axes.plot(middle, row, "k|", markersize=9)
        axes.plot(values[:, j], np.full(len(values), len(names) - 0.3), "|", color="grey", alpha=0.5)
        axes.set(xlabel=features[j], yticks=range(len(names)), yticklabels=names, ylim=(len(names), -0.6))
    return _uri(figure)


def _uri(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri("image/svg+xml", svg.getvalue())
