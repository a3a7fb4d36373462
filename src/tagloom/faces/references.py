"""The user's own labels of faces, to compare classes with."""

from collections.abc import Iterable
from pathlib import Path

from tagloom.errors import TagloomError
from tagloom.inputs.matching import Matcher
from tagloom.inputs.tables import IMAGE_HEADERS, read_table


def read_references(files: Iterable[Path], images: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return each set of labels, by "face/image". Every column but image and face is one set."""
    matcher, sets = Matcher(images), dict[str, dict[str, str]]()
    for path in files:
        table = read_table(path)
        at_image, at_face = table.column(IMAGE_HEADERS) or 0, table.column(["face"])
        matched = matcher.match_all((row[at_image] for row in table.rows.values()), path.name)[0]
        rows = {
            f"{0 if at_face is None else row[at_face] or 0}/{matched[row[at_image]]}": row
            for row in table.rows.values()
            if row[at_image] in matched
        }
        columns = [j for j, name in enumerate(table.header) if name and j not in (at_image, at_face)]
        if not columns:
            raise TagloomError(f"{path} has no column of labels.")
        sets |= {
            f"{path.name}: {table.header[j]}": {key: row[j].casefold() for key, row in rows.items()}
            for j in columns
        }
    return sets
