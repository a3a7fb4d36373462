"""What a finished run found, in a few lines."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.errors import counted, some
from tagloom.learn.calibration.doubts import HELD_BACK
from tagloom.report.verdicts import NO_TAGS, Verdict, held_out_result

LISTED = 12


def summary(out: Path) -> str:
    """Sum up the latest run in a folder."""
    run = json.loads((out / "run.json").read_bytes())
    metrics = {method: json.loads((out / method / "metrics.json").read_bytes()) for method in run["methods"]}
    lines = [f"Note: {note}" for note in run["notes"]]
    lines += (_faces if run["task"] == "faces" else _tagging)(run, metrics, out)
    if (copies := run.get("duplicates")) and copies["groups"]:
        found = (
            f"{copies['images']:,} images are copies or near-copies, in {counted(copies['groups'], 'group')}"
        )
        lines.append(f"{found}: see {out / 'duplicates.csv'}")
    if run["skipped"]:
        lines.append(f"{run['skipped']:,} skipped: see {out / 'skipped.csv'}")
    return "\n".join(lines)


def _tagging(run: dict[str, Any], metrics: dict[str, Any], out: Path) -> Iterator[str]:
    if run["demo"]:
        yield "This is the demo: its scores say nothing about accuracy on real collections."
    if not run["labels"]:
        yield f"{run['usable']:,} images are ready to be searched: tagloom search a red boat --in {out}"
        yield f"To tag them, teach a word in `tagloom open --in {out}`, or run again with --word WORD or --labels."
        return
    answers = f", {counted(run['answers'], 'answer')}" if run["answers"] else ""
    labelled = f"{run['labelled']:,} labelled{answers}, {counted(run['labels'], 'label')} ({run['task']})"
    yield f"{counted(run['usable'], 'image')}, {labelled}."
    if run["unwanted"]:
        yield f"Not learned, as you asked: {some(run['unwanted'])}."
    for method, m in metrics.items() if run["labelled"] else ():
        yield f"  {method}: {held_out_result(m)}"
    verdicts = {label: Verdict(**own) for label, own in metrics[run["methods"][0]]["verdicts"].items()}
    predicted = sum(own.new for own in verdicts.values())
    split = (
        f" ({accepted:,} accepted by you, {predicted:,} predicted)"
        if (accepted := run["new_tags"] - predicted)
        else ""
    )
    yield f"{counted(run['new_tags'], 'new tag')} on {counted(run['tagged'], 'image')}{split}: {out / 'tags.csv'}"
    yield from _verdicts(verdicts)
    yield f"To see every tag, correct it and teach more: tagloom open --in {out}"
    if run["questions"]:
        yield f"Or add a column `answer` with yes or no to {out / 'questions.csv'}, and update."
    if any(own.verdict in ("check", "unsure") for own in verdicts.values()):
        yield f"To measure a label's new tags, do the same in {out / 'spot-checks.csv'}."


def _verdicts(verdicts: dict[str, Verdict]) -> Iterator[str]:
    tagging = sorted((label for label in verdicts if verdicts[label].new), key=lambda k: -verdicts[k].new)
    width = max(map(len, tagging[:LISTED]), default=0)
    for label in tagging[:LISTED]:
        own = verdicts[label]
        yield f"  {label:{width}} {own.new:>6,}  {own.verdict}: {own.evidence}"
    if rest := Counter(verdicts[label].verdict for label in tagging[LISTED:]):
        yield f"  and {rest.total():,} more labels ({', '.join(f'{n} {v}' for v, n in rest.most_common())})"
    if idle := [label for label, own in verdicts.items() if own.verdict == NO_TAGS]:
        yield f"No further tag is likely enough for: {some(idle)}."
    for doubt, reason in HELD_BACK.items():
        if held := [label for label, own in verdicts.items() if own.doubt == doubt]:
            yield f"Held back ({reason}): {some(held)}."


def _faces(run: dict[str, Any], metrics: dict[str, Any], out: Path) -> Iterator[str]:
    first = run["methods"][0]
    yield f"{run['faces']:,} faces measured in {run['usable']:,} images: {out / first / 'descriptions.csv'}"
    for part, classes in metrics[first]["classes"].items():
        yield f"  {part}: " + "; ".join(f"{c['name']} ({c['faces']:,})" for c in classes)
