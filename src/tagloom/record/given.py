"""The labels that a run learns from: those of a label file, of class folders, or the photos' keywords."""

import time
from collections import defaultdict
from pathlib import Path

from tagloom.inputs.annotations import Annotations, tidy_label
from tagloom.inputs.datasets import read_labels
from tagloom.inputs.label_sources import from_folders, from_table
from tagloom.inputs.scan import Manifest
from tagloom.inputs.tables import Table
from tagloom.labels import UNKNOWN, YES, full_names
from tagloom.record.store import KEYWORD, LABEL_FILE, UNDATED, Record, Statement


def take_given(
    record: Record,
    source: Path | str | None,
    manifest: Manifest,
    group: str | None,
    column: str | None = None,
) -> Annotations:
    """Read the labels from their source, which replace those of the last run. Keywords have been read."""
    changed = time.time()
    if source == "keywords":
        annotations = _from_keywords(record, manifest)
    elif isinstance(source, Path):
        table, saved = read_labels(source, manifest, column)
        annotations, changed = _from_table(record, table, manifest, group, column), min(changed, saved)
    else:
        annotations = from_folders(manifest.ids, manifest.tops) if source else Annotations("")

    said: dict[tuple[str, str], int] = {}
    for image, values in {} if source == "keywords" else annotations.said.items():
        for label, value in values.items():
            if value > said.get(pair := (manifest.photos[image], tidy_label(label)), UNKNOWN):
                said[pair] = value
    before = {(s.photo, s.label): s.yes for s in record.statements(LABEL_FILE)}
    if said != before:
        # A photo that is away keeps its rows' dates, so that they overrule no answer when it comes back.
        present = manifest.copies
        record.withdraw(
            LABEL_FILE, (p for p, yes in before.items() if p[0] in present and said.get(p) != yes)
        )
        record.say(
            Statement(photo, label, value == YES, LABEL_FILE, changed if before else UNDATED)
            for (photo, label), value in said.items()
            if before.get((photo, label)) != value
        )
    record.note("labels", KEYWORD if source == "keywords" else LABEL_FILE if source else "")
    return annotations


def _from_table(
    record: Record, table: Table, manifest: Manifest, group: str | None, column: str | None
) -> Annotations:
    """A row is about the photo that its path named when the row was first read."""
    if not manifest.root.is_dir():
        return from_table(table, manifest.ids, group=group, column=column)
    rows = record.fact("label rows", {})
    bound = {row: manifest.copies[photo] for row, photo in rows.items() if photo in manifest.copies}
    annotations = from_table(table, manifest.ids, manifest.twins, bound, group, column)
    record.note("label rows", {row: manifest.photos[image] for row, image in annotations.rows.items()})
    return annotations


def _from_keywords(record: Record, manifest: Manifest) -> Annotations:
    keywords = defaultdict(list)
    for statement in record.statements(KEYWORD):
        if statement.yes and statement.photo in manifest.copies:
            keywords[statement.photo].append(statement.label)
    in_full = full_names({label for labels in keywords.values() for label in labels})
    said = {
        image: dict.fromkeys((in_full.get(label.casefold(), label) for label in labels), YES)
        for photo, labels in keywords.items()
        for image in manifest.copies[photo]
    }
    return Annotations("the photos' keywords", said)
