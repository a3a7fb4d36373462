"""Line plots, as data URIs."""

import base64
import io
from collections.abc import Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

MOST_LINES = 10


def line_plot(lines: Mapping[str, Mapping[Any, float]], width: float = 6.5, **axes_settings: Any) -> str:
    """Draw named lines, each given as x -> y."""
    with rc_context({"text.parse_math": False, "svg.hashsalt": "", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure((width, 2.8), layout="constrained")
        axes = figure.subplots(subplot_kw=axes_settings)
        for label, line in list(lines.items())[:MOST_LINES]:
            axes.plot(list(line), list(line.values()), "o-", markersize=3.5, label=label)
        axes.spines[["top", "right"]].set_visible(False)
        if any(lines):
            figure.legend(loc="outside right upper", frameon=False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
