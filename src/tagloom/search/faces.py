"""Search by description, among the faces of a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagloom.faces.language import Faces
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.folders import FACES_FILE
from tagloom.search.query import Hit


def find_faces(
    folder: Path, words: Sequence[str], without: Sequence[str], top: int, least: float | None = None
) -> tuple[list[Hit], Path]:
    """Rank images by their best face's membership in the query. Also return the collection's root.

    A face is found from the membership `least` or, by default, if the query holds for it.
    """
    index = Artifact(folder / FACES_FILE).get()
    alternatives = " ".join(words).split(" or ")
    query = " or ".join(" and not ".join([text, *without]) for text in alternatives)
    faces = Faces(index["measurements"])
    scores, boxes = faces.memberships(query), index.get("boxes", np.zeros((len(index["images"]), 4)))
    found = np.flatnonzero(faces.fits(query) if least is None else scores >= least)
    hits: dict[str, Hit] = {}
    for face in found[np.argsort(-scores[found], kind="stable")]:
        if len(hits) == top:
            break
        image, box = str(index["images"][face]), tuple(boxes[face].tolist())
        hits.setdefault(image, Hit(image, float(scores[face]), box if any(box) else None))
    return list(hits.values()), Path(index["root"])
