"""Making a method's index from its results and the user's labels."""

from typing import Any

import numpy as np

from tagloom.labels import YES
from tagloom.parallel import blocks
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.results import decisions_by_path
from tagloom.pipeline.rows import Shards
from tagloom.pipeline.specs import Sources
from tagloom.search.index import GIVEN, LEAST_LISTED, index_tree, quantised


def build_index(sources: Sources, collection: Collection) -> dict[str, Any]:
    """Cover every usable image, labelled or not."""
    ids, labels, skipped = collection.manifest.ids, collection.labels, sources.decisions.skipped
    paths = [path for path, image in ids.items() if image not in skipped]
    number, names = {path: i for i, path in enumerate(paths)}, labels.names
    columns = np.array([names.index(name) for name in sources.vocabulary])

    cells, unscored = [], dict.fromkeys(path for path in labels.images if path in number)

    def add(batch: list[str], score: np.ndarray | float) -> None:
        values = np.where(labels.of(batch).matrix == YES, np.float32(GIVEN), np.float32(0))
        values[:, columns] += score
        rows, listed = np.nonzero(values >= LEAST_LISTED)
        cells.append((np.array([number[path] for path in batch], int)[rows], listed, values[rows, listed]))

    for batch, (score,) in decisions_by_path(sources, collection, "score"):
        add(batch, score)
        for path in batch:
            unscored.pop(path, None)
    add(list(unscored), 0)

    vectors = backbone = None
    if step := next((name for name, node in sources.chain.items() if node.step == "backbone"), None):
        backbone, shards = sources.chain[step].settings["backbone"], Shards(sources.shards[step])
        batches = ([ids[path] for path in paths[part]] for part in blocks(len(paths), 10_000))
        columns_of_vectors = map(np.asarray, shards.columns("vector", batches))
        vectors = np.concatenate([quantised(column[:, 0]) for column in columns_of_vectors])
    joined = [np.concatenate(parts) for parts in zip(*cells, strict=True)]
    return index_tree(
        collection.manifest.root, {path: ids[path] for path in paths}, names, joined, vectors, backbone
    )
