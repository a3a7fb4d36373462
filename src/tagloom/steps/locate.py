"""Where in an image each label's thing is."""

from types import SimpleNamespace
from typing import Any

from tagloom.concepts.carriers import enough_images, find_carriers, padded
from tagloom.evidence import Evidence
from tagloom.labels import YES
from tagloom.pipeline.rows import take
from tagloom.steps.base import FittedStep

MOST_IMAGES = 6000


class Locate(FittedStep):
    """Reads region vectors, and learns which of them carry each label. Only explanations use it."""

    stage = "learn"
    sees_unlabelled = True
    only_explains = True
    sample = 20_000

    def fit(self, model: SimpleNamespace, labels: Evidence, vectors: Any) -> None:
        yes = labels.matrix[: max(len(labels.known.images), 2)] == YES
        rows = enough_images(yes, MOST_IMAGES)
        model.pointer_ = list(find_carriers(padded(take(vectors, rows)), yes[rows])[1])
