"""A sweep as a table and a plot."""

from collections import defaultdict
from typing import Any

import numpy as np

from tagloom.metrics import wilson_interval
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.specs import SweepView
from tagloom.report.plots import line_plot
from tagloom.sharing import name_only

Z = 1.96  # standard deviations, for 95% confidence


class Sweep:
    """`rows` hold each cell's settings with its metrics, or with why it has none.

    A row is `tied` if its difference from the best is within what another draw of the validation photos could give.
    """

    def __init__(self, view: SweepView, measure: str) -> None:
        self.method, self.measure, self.photos = view.method, measure, 0
        self.settings = [key.removeprefix(f"{view.method}.") for key in view.settings]
        self.rows: list[dict[str, Any]] = []
        measured: list[tuple[dict[str, Any], float, Any]] = []
        for (values, path), in_use in zip(view.cells, view.in_use, strict=True):
            file = Artifact(path)
            metrics = {} if "failure" in file else file.get("metrics")
            row = {
                "settings": dict(zip(self.settings, map(_as_typed, values), strict=True)),
                "in_use": in_use,
                "failure": file.get("failure") if "failure" in file else None,
                "metrics": {k: v for k, v in metrics.items() if isinstance(v, float)},
                "photos": metrics.get("tested", {}).get("photos", 0),
                "interval": None,
                "tied": False,
            }
            self.rows.append(row)
            measured += [(row, metrics[measure], file.get("resampled"))] if measure in metrics else []
        self.columns = {name for row in self.rows for name in row["metrics"]}
        self.best: float = max((value for _, value, _ in measured), default=0)
        best_resampled = next((own for _, value, own in measured if value == self.best), 0)
        for row, value, resampled in measured:
            self.photos, row["interval"] = row["photos"], self._interval(value, resampled, row["photos"])
            row["tied"] = bool(self.best - value <= Z * np.std(best_resampled - resampled) + 1e-9)

    def plot(self, name: str) -> str:
        """Draw the measure against the first setting, one line for each choice of the others."""
        lines: dict[str, dict[str, float]] = defaultdict(dict)
        intervals: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for row in self.rows:
            (_, x), *others = row["settings"].items()
            line = ", ".join(f"{key} = {value}" for key, value in others)
            if x not in lines[line]:
                lines[line][x] = row["metrics"].get(self.measure, np.nan)
                intervals[line].append(row["interval"] or (np.nan, np.nan))
        return line_plot(lines, intervals=intervals, xlabel=self.settings[0], ylabel=name)

    def _interval(self, value: float, resampled: np.ndarray, photos: int) -> tuple[float, float]:
        """Where every photo was right, resampling would show no doubt at all. Wilson's interval does."""
        low, high = value - Z * resampled.std(), value + Z * resampled.std()
        if self.measure == "accuracy":
            low, *_, high = sorted([low, high, *wilson_interval(value * photos, photos, Z)])
        return float(max(low, 0)), float(min(high, 1))


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_typed, value))}]"
    return "null" if value is None else str(name_only(value))
