"""Answers: review*.csv in the output folder, and files given with --review.

A row enters the record once, against the photo that it meant then.
"""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tagloom.errors import TagloomError, some
from tagloom.files import replacing
from tagloom.inputs.annotations import tidy_label
from tagloom.inputs.content import file_hash, photo_of
from tagloom.inputs.label_columns import flag
from tagloom.inputs.matching import Matcher
from tagloom.inputs.own_tables import is_table
from tagloom.inputs.scan import Manifest
from tagloom.inputs.tables import IMAGE_HEADERS, read_table, row_key
from tagloom.labels import UNKNOWN, YES
from tagloom.parallel import thread_map
from tagloom.pipeline.folders import method_folder
from tagloom.record import tags
from tagloom.record.spot_checks import SPOT_CHECKS, take_spot_checks
from tagloom.record.store import ANSWER, Record, Statement
from tagloom.search.index import Index

# Runs write these anew, so answers that were typed into them are taken in first.
QUESTION_FILES = ("questions.csv", SPOT_CHECKS)


class Answer(NamedTuple):
    """One row. Files saved from released reports also give `time`, and `photo` or `content`, a `file_hash`."""

    key: str
    image: str
    label: str
    yes: bool
    time: float | None
    photo: str
    content: str


def take_reviews(record: Record, out: Path, manifest: Manifest, files: Iterable[Path] = ()) -> list[str]:
    """Record the new rows of the folder's reviews and of these files, which are copied there. Return notes."""
    taken: dict[str, list[str]] = record.fact("review rows", {})
    finder, lost = _Finder(out, manifest), set()

    def take(file: Path, name: str, given_now: bool) -> None:
        saved, old, keys = min(file.stat().st_mtime, time.time()), set(taken.get(name, ())), []
        for answer in sorted(read_answers(file), key=lambda answer: answer.time or saved):
            if answer.key not in old:
                if not (photo := finder.photo_of(answer, saved)):
                    lost.add(answer.image)
                    continue
                when = min(answer.time or saved, saved)
                if given_now and not answer.time:  # passing a file says it anew, however old the file is
                    when = max([when, *(statement.time + 1e-5 for statement in record.about(photo))])
                record.say([Statement(photo, answer.label, answer.yes, ANSWER, when)])
            keys.append(answer.key)
        taken[name] = keys

    for file in sorted(filter(is_table, out.glob("review*")), key=lambda path: path.stat().st_mtime):
        take(file, file.name, given_now=False)
    for file in [*filter(_is_answered, (out / name for name in QUESTION_FILES)), *files]:
        read_answers(file)
        if not (file.absolute().parent.resolve() == out.resolve() and file.match("review*.csv")):
            copy, name = out / f"review-{file_hash(file)[:8]}{file.suffix}", str(file.resolve())
            taken.setdefault(name, taken.get(copy.name, []))
            take(file, name, given_now=True)
            taken[copy.name] = taken[name]
            with replacing(copy, durable=True) as temporary:
                shutil.copy2(file, temporary)
    record.note("review rows", taken)
    take_spot_checks(record, out, lambda: finder.last_run)
    return (
        [f"Some answers are not used, as their paths fit no image or several: {some(sorted(lost))}."]
        if lost
        else []
    )


def _is_answered(file: Path) -> bool:
    """Whether a table of questions has gained a column. If that is not `answer`, reading it says so."""
    if not file.is_file() or len(file.read_bytes().splitlines()) < 2:
        return False
    return any(any(row[2:]) for row in read_table(file).rows.values())


def read_answers(file: Path) -> list[Answer]:
    """Read a review. Rows with no answer are passed over."""
    table = read_table(file)
    columns = [table.column(names) for names in (IMAGE_HEADERS, ["label"], ["answer"])]
    if None in columns:
        raise TagloomError(f"{file} is not a review: it needs the columns image, label and answer.")
    columns += [table.column([name]) for name in ("when", "photoid", "content")]
    answers = []
    for line, row in table.rows.items():
        image, label, answer, when, photo, content = ("" if j is None else row[j] for j in columns)
        if (value := flag(answer)) == UNKNOWN:
            continue
        if value is None or not (label := tidy_label(label)):
            raise TagloomError(f"{file}, line {line}: give a label, and yes, no or nothing as the answer.")
        key = row_key([image, label, str(value), when, photo, content])
        answers.append(Answer(key, image, label, value == YES, _seconds(when), photo, content))
    return answers


def _seconds(when: str) -> float | None:
    with suppress(ValueError, OSError):
        return datetime.fromisoformat(when).timestamp()
    return None


class _Finder:
    """Finds the photo that an answer is about."""

    def __init__(self, out: Path, manifest: Manifest) -> None:
        self._out, self._manifest = out, manifest
        self._matcher = Matcher(manifest.ids, manifest.twins)

    def photo_of(self, answer: Answer, saved: float) -> str:
        """Return its photo id, or "" if that cannot be told. `saved` is when the review was."""
        manifest = self._manifest
        if answer.photo or answer.content in manifest.copies:
            return answer.photo or answer.content
        fits = self._matcher.find(answer.image)
        image = fits[0] if len(fits) == 1 else ""
        if answer.content:
            if image and self._hash(image) == answer.content:
                return manifest.photos[image]
            # Any change of Exif gave another hash, so a no is kept by its path. A yes might land on a stranger.
            return self._by_hash.get(answer.content) or ("" if answer.yes else manifest.photos.get(image, ""))
        if not image or (image != answer.image and answer.image in self.last_run):
            return self.last_run.get(answer.image, "")
        earlier = self.last_run.get(image)
        arrived = (manifest.root / image).stat().st_ctime if manifest.root.is_dir() else 0
        return earlier if earlier and arrived > saved else manifest.photos[image]

    def _hash(self, image: str) -> str:
        with suppress(OSError):
            return file_hash(self._manifest.root / image)
        return ""

    @cached_property
    def _by_hash(self) -> dict[str, str]:
        photos = self._manifest.photos
        return dict(zip(thread_map(self._hash, photos), photos.values(), strict=True))

    @cached_property
    def last_run(self) -> dict[str, str]:
        """The photo that each path named in the results that the user was looking at."""
        with suppress(TagloomError, OSError):
            if ((folder := method_folder(self._out, None)) / tags.FILE).is_file():
                index = Index(folder)
                return dict(zip(index.paths, map(photo_of, index.ids), strict=True))
        return {}
