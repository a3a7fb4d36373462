"""`xmp write` and `xmp undo`: what a folder's results and record mean for the files of its collection."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyarrow import parquet

from tagloom.errors import TagloomError
from tagloom.inputs.content import photo_of
from tagloom.inputs.other_programs import programs_folder_around
from tagloom.inputs.scan import scan
from tagloom.keywords.journal import Journals
from tagloom.keywords.library import Library
from tagloom.keywords.reading import Reader
from tagloom.keywords.writing import Writer
from tagloom.pipeline.folders import HASHES
from tagloom.record import tags
from tagloom.record.reviews import take_reviews
from tagloom.record.store import ANSWER, TAGLOOM, Record, open_record
from tagloom.search.index import Index
from tagloom.typed_words import chosen_labels

Predictions = dict[str, dict[str, float]]  # photo -> label -> score


@dataclass(frozen=True)
class Choice:
    """Which tags to write. A label stands for its children too, and an accepted tag needs no score."""

    only: Sequence[str] = ()
    ignore: Sequence[str] = ()
    min_score: float = 0

    def labels(self, names: Sequence[str]) -> set[str]:
        """Return those of a vocabulary's labels that are chosen."""
        return chosen_labels(names, self.only, self.ignore)


def read_predictions(results: Path) -> Predictions:
    """Return a method's predicted tags by photo, so that they reach a photo that has moved since the run."""
    index = Index(results)
    predictions: Predictions = defaultdict(dict)
    photos = dict(zip(index.paths, map(photo_of, index.ids), strict=True))
    if not (results / tags.FILE).is_file():
        raise TagloomError(f"{results} is from an older tagloom. Repeat its `tagloom run` once.")
    table = parquet.read_table(results / tags.FILE, filters=[("source", "=", tags.SOURCES[tags.PREDICTED])])
    for image, label, score in zip(
        *(table[name].to_pylist() for name in ("image", "label", "score")), strict=True
    ):
        predictions[photos[image]][label] = score
    return predictions


def write(
    out: Path,
    folders: Sequence[Path],
    predictions: Predictions,
    names: Sequence[str],
    choice: Choice,
    embed: bool,
    dry_run: bool,
) -> Writer:
    """Add the tags that hold, and take back those of ours that were rejected. `names` are the run's labels."""
    if folder := next(filter(None, map(programs_folder_around, folders)), None):
        raise TagloomError(f"Nothing is written inside {folder}, which is another program's own folder.")
    with open_record(out) as record:
        reader = _reader(record, out, folders)
        manifest = reader.library.manifest
        take_reviews(record, out, manifest)
        answered = [statement for statement in record.statements(ANSWER) if statement.yes]
        names = tags.with_accepted(names, answered)
        chosen = choice.labels(names)
        photos = {*predictions, *(statement.photo for statement in answered)}
        images = sorted(
            {*reader.remembered(), *(k for k, photo in manifest.photos.items() if photo in photos)}
        )
        writer, unread = Writer(reader, embed), reader.read(images).unread

        written = {statement.label for statement in record.statements(TAGLOOM)}
        columns = {label.casefold(): label for label in (*written, *names)}
        said = tags.verdicts(tags.in_force(record), manifest.copies.keys(), list(columns.values()))
        rows = dict(zip(said.images, said.matrix, strict=True))
        column, nothing = {label: j for j, label in enumerate(said.names)}, said.of([""]).matrix[0]
        for image in images:
            photo = manifest.photos[image]
            kept = np.zeros(len(said.names), bool)
            kept[
                [column[k] for k, score in predictions.get(photo, {}).items() if score >= choice.min_score]
            ] = True
            held = tags.hold(rows.get(photo, nothing), kept)
            codes = {said.names[j]: held[j] for j in np.flatnonzero(held >= tags.ACCEPTED)}
            wanted = {label: code for label, code in codes.items() if code in tags.NEW and label in chosen}
            if image not in unread:
                writer.plan(image, wanted, [label for label, code in codes.items() if code in tags.DENIED])
            elif wanted:
                writer.problems[image] = unread[image]
        _finish(writer, reader, out, dry_run)
    return writer


def undo(out: Path, root: Path, embed: bool, dry_run: bool) -> Writer:
    """Take back all that was written from an output folder to the files under `root`, wherever they are now."""
    with open_record(out) as record:
        reader = _reader(record, out, [root])
        images = [*reader.library.manifest.ids, *reader.library.strays]
        writer, unread = Writer(reader, embed), reader.read(images).unread
        for image in images:
            if image not in unread:
                writer.plan(image, {}, None)
            elif reader.may_have_ours(image):
                writer.problems[image] = unread[image]
        _finish(writer, reader, out, dry_run)
    return writer


def _reader(record: Record, out: Path, folders: Sequence[Path]) -> Reader:
    for folder in folders:
        if not folder.is_dir():
            raise TagloomError(f"The images folder {folder} is not there. Is its drive connected?")
    manifest = scan(folders, out / HASHES, allow_none=True)
    return Reader(record, Library(manifest), Journals(record, out, manifest))


def _finish(writer: Writer, reader: Reader, out: Path, dry_run: bool) -> None:
    """Make the edits, and read them back so that the user's next ones can be told from them."""
    writer.apply(dry_run)
    if writer.edits and not dry_run:
        reader = _reader(reader.record, out, reader.library.manifest.scanned)
        library, edited = (
            reader.library,
            {edit.file for edit in writer.edits} | {e.original for e in writer.edits},
        )
        reader.read(
            k for k in (*library.manifest.ids, *library.strays) if not edited.isdisjoint(library.places(k))
        )
        reader.record.commit()
