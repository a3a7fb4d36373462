"""Which answers are about a random sample of a label's new tags, and so measure it."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from pyarrow import parquet

from tagloom.inputs.tables import read_table
from tagloom.labels import namer
from tagloom.record import tags
from tagloom.record.store import ANSWER, SAMPLES, Record

SPOT_CHECKS = "spot-checks.csv"
LEAST_SAMPLE, MOST_SAMPLE, ANSWERED_SHARE = 10, 20, 0.8


def take_spot_checks(record: Record, out: Path, photos_by_path: Callable[[], dict[str, str]]) -> None:
    """Note the last run's spot checks that have been answered since, in whichever file."""
    file = out / SPOT_CHECKS
    if not (file.is_file() and (out / tags.FILE).is_file()) or len(file.read_bytes().splitlines()) < 2:
        return
    table, asked = read_table(file), defaultdict(list)
    if (at_image := table.column(["image"])) is None or (at_label := table.column(["label"])) is None:
        return
    for row in table.rows.values():
        asked[row[at_label]].append(row[at_image])
    named = namer(asked)
    if not (answered := {(s.photo, named(s.label)) for s in record.statements(ANSWER)}):
        return
    predicted = parquet.read_table(out / tags.FILE, columns=["label"], filters=[("source", "=", "predicted")])
    photos, counts = photos_by_path(), Counter(predicted["label"].to_pylist())
    for label, images in asked.items():
        drawn = [photos.get(image, "") for image in images]
        note_sample(record, label, {photo: (photo, label) in answered for photo in drawn}, counts[label])


def note_sample(record: Record, label: str, answered: dict[str, bool], new_tags: int) -> None:
    """Note the photos that were drawn from a label's new tags, given which of them have an answer.

    They count from the top, for as long as nearly all have one: answers that were picked are no sample.
    """
    sums = enumerate(accumulate(map(int, answered.values())), start=1)
    end = max((rows for rows, answers in sums if answers >= ANSWERED_SHARE * rows), default=0)
    if new := [photo for photo in list(answered)[:end] if answered[photo]]:
        samples = record.fact(SAMPLES, {})
        latest = list(dict.fromkeys(new + samples.get(label, {}).get("photos", [])))[:MOST_SAMPLE]
        record.note(SAMPLES, samples | {label: {"photos": latest, "of": new_tags}})
