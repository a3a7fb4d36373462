"""Search by description, among the faces of a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagloom.faces.language import Faces
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.folders import FACES_FILE
from tagloom.search.query import Hit


def find_faces(
    folder: Path, words: Sequence[str], without: Sequence[str], top: int
) -> tuple[list[Hit], Path]:
    """Rank images by their best face's membership in the query. Also return the collection's root."""
    index = Artifact(folder / FACES_FILE).get()
    alternatives = " ".join(words).split(" or ")
    query = " or ".join(" and not ".join([text, *without]) for text in alternatives)
    scores = Faces(index["measurements"]).memberships(query)
    hits: dict[str, Hit] = {}
    for face in np.argsort(-scores, kind="stable"):
        if len(hits) == top or scores[face] <= 0:
            break
        hits.setdefault(image := str(index["images"][face]), Hit(image, float(scores[face])))
    return list(hits.values()), Path(index["root"])
