"""Reading a method's results back out of the cache."""

from collections.abc import Iterator

import numpy as np

from tagloom.parallel import blocks
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.model import Model, veto
from tagloom.pipeline.specs import Sources


def model_of(method: str, sources: Sources, collection: Collection) -> Model:
    """Gather a method's fitted steps."""
    estimators = {name: sources.model(name) for name in sources.models}
    paths = collection.manifest.paths
    examples = {image: paths[image] for image in sources.trained_on}
    return Model(
        method,
        sources.vocabulary,
        sources.chain,
        estimators,
        collection.manifest.root,
        examples,
        collection.rejected,
    )


def decisions_by_path(
    sources: Sources, collection: Collection, *outputs: str
) -> Iterator[tuple[list[str], list[np.ndarray]]]:
    """Yield paths in order, a batch at a time, with some of the last step's outputs for them.

    A label that the user has rejected is not kept, and its score is 0.
    """
    decisions, ids = sources.decisions, collection.manifest.ids
    scored = set(decisions.images)
    paths = [path for path, image in ids.items() if image in scored]
    parts = blocks(len(paths), max(1, 20_000_000 // len(sources.vocabulary)))
    batches = [[ids[path] for path in paths[part]] for part in parts]
    streams = (decisions.columns(output, batches) for output in outputs)
    for part, images, *columns in zip(parts, batches, *streams, strict=True):
        veto(dict(zip(outputs, columns, strict=True)), images, sources.vocabulary, collection.rejected)
        yield paths[part], columns
