"""Making a method's index from its results and the user's labels."""

from typing import Any

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.parallel import blocks
from tagloom.pipeline.results import decisions_by_path
from tagloom.pipeline.rows import Shards
from tagloom.pipeline.specs import Sources
from tagloom.record import tags
from tagloom.search.index import GIVEN, LEAST_LISTED, index_tree, quantised


def index_values(held: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what a search ranks by, and where the tag holds, from the codes of `record.tags` and the scores."""
    said, predicted = tags.is_yes(held), held == tags.PREDICTED
    values = np.nan_to_num(score) + np.float32(GIVEN) * said
    values[((values < LEAST_LISTED) & ~predicted) | (held == tags.REJECTED) | (held == tags.RULED_OUT)] = 0
    return values, said | predicted


def build_index(sources: Sources, collection: Collection) -> dict[str, Any]:
    """Cover every usable image, labelled or not."""
    ids, paths, cells = collection.manifest.ids, list[str](), []
    for _, (batch, held, score), _ in decisions_by_path(sources, collection):
        values, holding = index_values(held, score)
        rows, listed = own = np.nonzero((values > 0) | holding)
        cells.append((len(paths) + rows, listed, values[own], holding[own]))
        paths += batch

    vectors = backbone = None
    if step := next((name for name, node in sources.chain.items() if node.step == "backbone"), None):
        backbone, shards = sources.chain[step].settings["backbone"], Shards(sources.shards[step])
        batches = ([ids[path] for path in paths[part]] for part in blocks(len(paths), 10_000))
        columns_of_vectors = map(np.asarray, shards.columns("vector", batches))
        vectors = np.concatenate([quantised(column[:, 0]) for column in columns_of_vectors])
    joined = [np.concatenate(parts) for parts in zip(*cells, strict=True)]
    tree = index_tree(
        collection.manifest.root,
        {path: ids[path] for path in paths},
        collection.verdicts.names,
        joined,
        vectors,
        backbone,
    )
    return tree | ({"tops": tops} if (tops := collection.manifest.tops) else {})
