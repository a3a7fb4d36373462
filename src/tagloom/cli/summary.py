"""What a finished run found, in a few lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.errors import some


def summary(out: Path) -> str:
    """Sum up the latest run in a folder."""
    run = json.loads((out / "run.json").read_bytes())
    metrics = {method: json.loads((out / method / "metrics.json").read_bytes()) for method in run["methods"]}
    lines = [f"Note: {note}" for note in run["notes"]]
    lines += (_faces if run["task"] == "faces" else _tagging)(run, metrics, out)
    if run["skipped"]:
        lines.append(f"{run['skipped']:,} skipped: see {out / 'skipped.csv'}")
    return "\n".join(lines)


def _tagging(run: dict[str, Any], metrics: dict[str, Any], out: Path) -> Iterator[str]:
    if run["demo"]:
        yield "This is the demo: its scores say nothing about accuracy on real collections."
    yield f"{run['usable']:,} images, {run['labelled']:,} labelled, {run['labels']:,} labels ({run['task']})."
    for method, m in metrics.items():
        if not m["splits"]:
            yield f"  {method}: too few images, or bursts of them, are labelled to measure its quality"
            continue
        forced = (
            f"accuracy {m['accuracy']:.1%}"
            if "accuracy" in m
            else f"F1 {m['f1']:.3f} at {m['words_per_image']} words"
        )
        yield (
            f"  {method}: on held-out images {m['kept_precision']:.0%} of tags right, "
            f"{m['kept_recall']:.0%} of your tags found ({forced})"
        )
    if held := run["held_back"]:
        yield f"Held back, with too little evidence for the precision that you asked: {some(held)}."
    yield f"{run['new_tags']:,} new tags on {run['tagged']:,} images: {out / 'tags.csv'}"


def _faces(run: dict[str, Any], metrics: dict[str, Any], out: Path) -> Iterator[str]:
    first = run["methods"][0]
    yield f"{run['faces']:,} faces measured in {run['usable']:,} images: {out / first / 'descriptions.csv'}"
    for part, classes in metrics[first]["classes"].items():
        yield f"  {part}: " + "; ".join(f"{c['description']} ({c['faces']:,})" for c in classes)
