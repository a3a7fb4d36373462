"""Landmarks from the user's own table."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagloom.errors import TagloomError
from tagloom.faces.geometry import PARTS
from tagloom.inputs.own_tables import Records, number, read_records
from tagloom.steps.base import ImageStep

# By how many points a face has: the outlines of the right eye, left eye, nose and mouth, from 0.
SCHEMES: dict[int, list[Sequence[int]]] = {
    68: [range(36, 42), [45, 44, 43, 42, 47, 46], [27, 31, 32, 33, 34, 35], range(48, 60)],  # iBUG, dlib
    189: [  # WebMorph
        [18, 19, 20, 21, 22, 30, 29, 28],
        [27, 26, 25, 24, 23, 31, 32, 33],
        [50, 51, 52, 53, 61, 62, 63, 64, 55, 69, 68, 67, 66, 59, 58, 57, 56],
        [*range(87, 94), *range(108, 103, -1)],
    ],
}


class LandmarkTable(ImageStep):
    """Gives what `landmarks` gives, from the columns x and y, with `point` or `part`, and perhaps `face`."""

    stage = "segment"
    images_per_job = 50_000
    reads_table = True

    def output_names(self) -> tuple[str, ...]:
        return ("outlines", "parts", "problems", "boxes", "size")

    def open(self, file: Path, content: str) -> Records:
        return read_records(file, content)

    def extract(self, records: Records) -> dict[str, np.ndarray]:
        faces = defaultdict(list)
        for row in records.as_text():
            row = {name.casefold(): cell for name, cell in row.items()}
            faces[row.get("face")].append(row)
        outlines = [_outlines(rows) for rows in faces.values()]
        sizes = [len(part) for part in outlines[0]]
        if min(sizes) < 3 or any([len(part) for part in face] != sizes for face in outlines):
            raise TagloomError(
                f"Every face needs the same points, and three or more for each of: {', '.join(PARTS)}."
            )
        points = [
            [[number(axis, row[axis]) for axis in "xy"] for part in face for row in part] for face in outlines
        ]
        return {
            "outlines": np.array(points, np.float32),
            "parts": np.repeat(np.arange(len(PARTS)), sizes),
            "problems": np.full(len(faces), "", "U40"),
            "boxes": np.zeros((len(faces), 4)),
            "size": np.zeros(2, int),
        }


def _outlines(rows: list[dict[str, str]]) -> list[list[dict[str, str]]]:
    if not {"x", "y"} <= rows[0].keys() or not {"part", "point"} & rows[0].keys():
        raise TagloomError("A table of landmarks needs the columns image, x, y, and point or part.")
    if "point" in rows[0]:
        rows = sorted(rows, key=lambda row: number("point", row["point"]))
    if "part" in rows[0]:
        return [[row for row in rows if row["part"].casefold().replace(" ", "_") == part] for part in PARTS]
    if len(rows) not in SCHEMES:
        raise TagloomError(
            f"A face has {len(rows)} points, and the known schemes have 68 or 189. Add a column `part` "
            "that says which points outline which part, or `face` if an image has several."
        )
    return [[rows[point] for point in outline] for outline in SCHEMES[len(rows)]]
