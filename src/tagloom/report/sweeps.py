"""A sweep as a table and a plot."""

import base64
import io
from typing import Any

from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.specs import SweepView

MOST_LINES = 10


class Sweep:
    """`rows` hold each cell's settings with its metrics, or with why it has none."""

    def __init__(self, view: SweepView, measure: str) -> None:
        self.method, self.measure = view.method, measure
        self.settings = [key.removeprefix(f"{view.method}.") for key in view.settings]
        self.rows: list[dict[str, Any]] = []
        for values, path in view.cells:
            file = Artifact(path)
            metrics = {} if "failure" in file else file.get("metrics")
            self.rows.append(
                {
                    "settings": dict(zip(self.settings, map(str, values), strict=True)),
                    "failure": file.get("failure") if "failure" in file else None,
                    "metrics": {k: v for k, v in metrics.items() if isinstance(v, float)},
                }
            )
        self.columns = {name for row in self.rows for name in row["metrics"]}
        self.best = max((row["metrics"].get(measure, 0) for row in self.rows), default=0)

    def plot(self, name: str) -> str:
        """Draw the measure against the first setting, one line for each choice of the others."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        lines: dict[str, dict[str, float]] = {}
        for row in self.rows:
            (_, x), *others = row["settings"].items()
            line = lines.setdefault(", ".join(f"{key} = {value}" for key, value in others), {})
            line[x] = row["metrics"].get(self.measure, float("nan"))
        with rc_context({"text.parse_math": False, "svg.hashsalt": "", "font.size": 9}):
            figure = Figure((6.5, 2.8), layout="constrained")
            axes = figure.subplots(subplot_kw={"xlabel": self.settings[0], "ylabel": name})
            for label, line in list(lines.items())[:MOST_LINES]:
                axes.plot(list(line), list(line.values()), "o-", label=label)
            axes.spines[["top", "right"]].set_visible(False)
            if len(lines) > 1:
                figure.legend(loc="outside right upper", frameon=False)
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
