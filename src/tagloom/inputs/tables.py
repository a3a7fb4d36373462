"""Tables of text, read as people save them and written so that spreadsheets keep them as text."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from tagloom.errors import TagloomError
from tagloom.files import write_text

IMAGE_HEADERS = (
    "image",
    "file",
    "filename",
    "path",
    "filepath",
    "imagepath",
    "imagename",
    "imageid",
    "images",
    "photo",
    "picture",
    "id",
    "name",
)
LABEL_HEADERS = (
    "labels",
    "label",
    "tags",
    "tag",
    "keywords",
    "keyword",
    "class",
    "classes",
    "classname",
    "category",
    "categories",
)
ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252", "utf_16_le"]  # where several fit, the first
# Short Western text is often valid GB18030 too, so that is offered only to bytes with a word of Chinese:
# one that ends in a common character and touches no Latin letter, or any two common characters in a row.
CHINESE = re.compile(
    rb"""[\x81-\xfe] (?:  # a search is quick where a pattern begins with one set of bytes
        (?<![A-Za-z\x80-\xff].) (?:[\x40-\xfe][\x81-\xfe])* (?<=[\xb0-\xf7]) [\xa1-\xba\xbc-\xfe] (?![A-Za-z])
        | [\x81-\x9f\xa1-\xfe]{3}
    )""",
    re.VERBOSE,
)
TITLE_ROWS = 50
FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Table(NamedTuple):
    """The rows under a header, by line number. Every row is as long as the header."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]

    def column(self, names: Iterable[str]) -> int | None:
        """Find the first of these headers, whatever its case and spacing."""
        keys = [header_key(cell) for cell in self.header]
        found = next((name for name in names if name in keys), None)
        if keys.count(found or "?") > 1:
            raise TagloomError(f"{self.path} has more than one column named {found!r}.")
        return None if found is None else keys.index(found)


def read_table(path: Path) -> Table:
    """Read CSV, TSV, xlsx or Parquet. The header is a row that names an image column."""
    if not path.is_file():
        raise TagloomError(f"The file {path} does not exist.")
    reader = {".xlsx": _read_workbook, ".parquet": _read_parquet}.get(path.suffix.lower(), _read_text)
    with reading(path):
        numbered = enumerate(reader(path), start=1)
        rows = {line: list(map(cell_text, row)) for line, row in numbered}
    start = _header_index(path, rows.values()) + 1
    header = rows[start]
    body = {line: row for line, row in rows.items() if line > start and any(row) and row != header}
    for line, row in body.items():
        if len(row) == len(header):
            continue
        if any(row[len(header) :]):
            raise TagloomError(
                f"{path}, line {line}, has more cells than the header. Put | between labels, and "
                "quotes round a cell that holds the separator."
            )
        body[line] = (row + [""] * len(header))[: len(header)]
    return Table(path, header, body)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in an error of its format's library, each of which has errors of its own."""
    try:
        yield
    except TagloomError, MemoryError:
        raise
    except Exception as error:
        raise TagloomError(f"{path} cannot be read as a table: {error}") from error


def row_key(row: Sequence[str]) -> str:
    """Return a short text by which to know a row again."""
    return hashlib.sha256("\0".join(row).encode(errors="replace")).hexdigest()[:16]


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write UTF-8 CSV. A cell that looks like a formula gets a leading ', which reading removes."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"'{cell}" if FORMULA.match(cell) else cell for cell in row] for row in rows)
    write_text(path, text.getvalue())


def decode_text(content: bytes) -> str | None:
    """Decode text in one of the encodings that spreadsheets and cameras write."""
    encodings = [name for name in ENCODINGS if name != "gb18030" or CHINESE.search(content)]
    readings = from_bytes(content, cp_isolation=encodings, threshold=1)
    decoded = min(readings, key=lambda reading: encodings.index(reading.encoding), default=None)
    return None if decoded is None else str(decoded).removeprefix("\ufeff")


def _read_text(path: Path) -> Iterable[Sequence[object]]:
    if (text := decode_text(path.read_bytes())) is None:
        raise TagloomError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    lines = io.StringIO(text, newline="").readlines()
    header = lines[_header_index(path, (re.split("[,;\t]", line) for line in lines))].replace('"', "")
    fitting = "".join(mark for mark in ",;\t" if _is_header(header.split(mark)))
    delimiter = csv.Sniffer().sniff(header.strip("\r\n"), fitting or ",;\t").delimiter
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    if rows and rows[-1] and rows[-1][-1].count("\n") > 1:
        raise TagloomError(f"{path}, line {len(rows)}, opens a quote that is never closed.")
    return rows


def _read_workbook(path: Path) -> Iterable[Sequence[object]]:
    from openpyxl import load_workbook

    sheets = [[list(map(_shown, row)) for row in sheet] for sheet in load_workbook(path, data_only=True)]
    tables = [s for s in sheets if any(_is_header([cell_text(value) for value in row]) for row in s)]
    if len(tables) > 1:
        raise TagloomError(f"{path} has {len(tables)} sheets that list images. Keep one.")
    return tables[0] if tables else []


def _shown(cell: Any) -> object:
    """A workbook may hold the id 00012 as the number 12 with the format 00000."""
    padded = type(cell.value) is int and set(cell.number_format) == {"0"}
    return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value


def _read_parquet(path: Path) -> Iterable[Sequence[object]]:
    from pyarrow.parquet import read_table as read_parquet

    table = read_parquet(path)
    return [table.column_names, *zip(*(column.to_pylist() for column in table.columns), strict=True)]


def cell_text(value: object) -> str:
    """Return a cell as a person would read it."""
    if not isinstance(value, str):
        if isinstance(value, list):
            return "|".join(map(cell_text, value))
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        value = "" if value is None else str(value)
    text = value.strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def header_key(header: str) -> str:
    """Return a column's name without its case and spacing."""
    return re.sub(r"[\W_]+", "", header).casefold()


def _is_header(row: Sequence[str]) -> bool:
    keys = [key for key in map(header_key, row) if key]
    return len(keys) > 1 and any(key in IMAGE_HEADERS for key in keys)


def _header_index(path: Path, rows: Iterable[Sequence[str]]) -> int:
    """Find the first row that names an image column, or one soon after it that names the labels too."""
    rest = dropwhile(lambda pair: not _is_header(pair[1]), enumerate(rows))
    headers = {at: row for at, row in islice(rest, TITLE_ROWS) if _is_header(row)}
    if not headers:
        raise TagloomError(
            f"{path} has no header row that names an image column and one more. "
            "Begin it with the line: image,labels"
        )
    return max(headers, key=lambda at: any(header_key(cell) in LABEL_HEADERS for cell in headers[at]))
