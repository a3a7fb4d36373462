"""What `xmp write` did. Each write is recorded whole before it touches a file."""

import gzip
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from tagloom.errors import TagloomError
from tagloom.files import replacing

FORMAT = 1
FOLDER = "keywords"


class Edit(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A change to the packet of one sidecar or image. Paths are relative to the collection."""

    image: str
    file: str
    embedded: bool
    labels: list[str]
    added: dict[str, list[str]]  # by property
    before: bytes | None
    after: bytes


class Journal(BaseModel):
    """One write. Until it is `finished`, any of its edits may not have been made."""

    format: int = FORMAT
    root: Path
    edits: list[Edit]
    finished: bool = False

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a journal."""
        try:
            text = gzip.decompress(path.read_bytes())
            if (version := _Header.model_validate_json(text).format) > FORMAT:
                raise TagloomError(
                    f"{path} has format {version}, but this tagloom reads up to {FORMAT}. Upgrade tagloom."
                )
            return cls.model_validate_json(text)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValidationError) as error:
            raise TagloomError(f"The keyword journal {path} is damaged.") from error

    def save(self, path: Path) -> None:
        """Write atomically."""
        with replacing(path, durable=True) as temporary:
            temporary.write_bytes(gzip.compress(self.model_dump_json().encode(), 3))


class _Header(BaseModel):
    format: int


def journal_paths(out: Path) -> list[Path]:
    """List a folder's journals, oldest first."""
    return sorted(out.glob(f"{FOLDER}/journal-*.json.gz"))


def next_journal_path(out: Path) -> Path:
    """Name the next journal."""
    last = max((int(path.name[8:14]) for path in journal_paths(out)), default=0)
    return out / FOLDER / f"journal-{last + 1:06}.json.gz"


def labels_written(out: Path) -> dict[str, set[str]]:
    """Return, by image, the labels that finished writes have added to files that are still there."""
    written = defaultdict(set)
    for journal in map(Journal.load, journal_paths(out)):
        for edit in journal.edits if journal.finished else ():
            if (journal.root / edit.file).exists():
                written[edit.image].update(edit.labels)
    return dict(written)
