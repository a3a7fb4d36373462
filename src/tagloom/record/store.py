"""The SQLite file that holds the record. A photo is known there by its picture, never by its path."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tagloom.errors import TagloomError
from tagloom.files import DRY

FILE = "record.sqlite"
FORMAT = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE statements (
    photo TEXT, label TEXT, yes INTEGER, who TEXT, time REAL, PRIMARY KEY (photo, label, who)
) WITHOUT ROWID;
CREATE TABLE histories (photo TEXT, path TEXT, stamp TEXT, history TEXT, PRIMARY KEY (photo, path));
CREATE TABLE originals (written TEXT PRIMARY KEY, packet BLOB);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
LABEL_FILE, KEYWORD, ANSWER, TAGLOOM = "file", "keyword", "answer", "tagloom"
# What a file already said when we first read it is older than anything that we saw happen.
UNDATED, UNDATED_CORRECTION = 0.0, 1.0
# A fact: by label, the `photos` that were spot-checked, the latest first, `of` how many new tags.
SAMPLES = "spot checks"
PATIENCE = 600  # seconds. A run and the app may both be writing, and then one waits for the other


class Statement(NamedTuple):
    """Who said that a photo has a label, or has not, and when. Class folders count as a label file."""

    photo: str
    label: str
    yes: bool
    who: str
    time: float


class Record:
    """An open record. Nothing is stored until `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.sql = connection

    def commit(self) -> None:
        """Store all changes so far, or none of them."""
        self.sql.commit()

    def say(self, statements: Iterable[Statement]) -> None:
        """Add statements. Each replaces an earlier one of the same source about its photo and label."""
        self.sql.executemany(
            """INSERT INTO statements VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET yes = excluded.yes, time = excluded.time
            WHERE excluded.time > time OR (excluded.time = time AND excluded.yes != yes)""",
            statements,
        )

    def withdraw(self, who: str, pairs: Iterable[tuple[str, str]]) -> None:
        """Forget what a source said about these photos and labels."""
        query = "DELETE FROM statements WHERE photo = ? AND label = ? AND who = ?"
        self.sql.executemany(query, ((photo, label, who) for photo, label in pairs))

    def statements(self, who: str) -> list[Statement]:
        """Return all that one source has said."""
        return list(map(Statement._make, self.sql.execute("SELECT * FROM statements WHERE who = ?", [who])))

    def about(self, photo: str) -> list[Statement]:
        """Return all that has been said about one photo."""
        return list(
            map(Statement._make, self.sql.execute("SELECT * FROM statements WHERE photo = ?", [photo]))
        )

    def answered(self) -> list[str]:
        """List the photos that have an answer."""
        query = "SELECT DISTINCT photo FROM statements WHERE who = ?"
        return [photo for (photo,) in self.sql.execute(query, [ANSWER])]

    def fact(self, name: str, default: Any = None) -> Any:
        """Return a value that was noted."""
        row = self.sql.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else default

    def note(self, name: str, value: Any) -> None:
        """Keep anything that JSON can hold."""
        query = "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2"
        self.sql.execute(query, [name, json.dumps(value)])

    def note_root(self, root: Path) -> None:
        """Add a folder to the fact `roots`, which lists those that keywords have been written to."""
        self.note("roots", sorted({*self.fact("roots", ()), str(root)}))

    @cached_property
    def name(self) -> str:
        """Tells the keywords written from this record from those of other output folders."""
        self.note("name", name := self.fact("name") or secrets.token_hex(4))
        return name


@contextmanager
def open_record(out: Path) -> Iterator[Record]:
    """Open an output folder's record, or begin one. A dry run is given a copy."""
    path = out / FILE
    try:
        with closing(sqlite3.connect(":memory:" if DRY.get() else path, timeout=PATIENCE)) as connection:
            if DRY.get() and path.exists():
                with closing(sqlite3.connect(path, timeout=PATIENCE)) as stored:
                    stored.backup(connection)
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise TagloomError(
                    f"{path} has format {version}, but this tagloom reads up to {FORMAT}. Upgrade tagloom."
                )
            if not version:
                if connection.execute("SELECT * FROM sqlite_master").fetchone():
                    raise TagloomError(f"{path} is not tagloom's. Move it, or choose another output folder.")
                connection.executescript(SCHEMA)
            yield Record(connection)
    except sqlite3.DatabaseError as error:
        raise TagloomError(f"The record of tags, {path}, cannot be used: {error}.") from error
