"""Each image's nearest others, without comparing all pairs."""

import numpy as np

from tagloom.learn.cluster.kmeans import Codebook
from tagloom.parallel import blocks, thread_map

NEIGHBOURS, ALIKE = 4, 0.6  # so many are taken from each cell, from this cosine
CELL, VISITS = 1000, 3  # the images in a cell, and the cells in which an image looks


def nearest_pairs(vectors: np.ndarray) -> np.ndarray:
    """Return distinct (earlier, later) rows of unit vectors. Images are sorted into cells by k-means."""
    cells = Codebook(max(len(vectors) // CELL, 1), 5, spherical=True, max_samples=30_000).fit(vectors)
    centres = cells.cluster_centers_
    visits = np.concatenate(
        [_best(vectors[part] @ centres.T, VISITS) for part in blocks(len(vectors), 10_000)]
    )

    def pairs_in(cell: int) -> np.ndarray:
        members, visitors = np.flatnonzero(visits[:, 0] == cell), np.flatnonzero((visits == cell).any(axis=1))
        found, own = [np.zeros((0, 2), np.intp)], vectors[members].T
        for part in blocks(len(visitors), 256) if len(members) else ():
            cosines = vectors[visitors[part]] @ own
            rows, columns = np.broadcast_arrays(
                np.arange(len(cosines))[:, None], _best(cosines, NEIGHBOURS + 1)
            )
            near = cosines[rows, columns] >= ALIKE
            found.append(np.column_stack([visitors[part][rows[near]], members[columns[near]]]))
        return np.concatenate(found)

    pairs = np.sort(np.concatenate(thread_map(pairs_in, range(len(centres)))), axis=1)
    codes = np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [len(vectors), 1])
    return np.column_stack(np.divmod(codes, len(vectors)))


def _best(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's few largest values, the largest first."""
    values, columns = values.copy(), []
    for _ in range(min(count, values.shape[1])):
        columns.append(values.argmax(axis=1))
        values[np.arange(len(values)), columns[-1]] = -np.inf
    return np.column_stack(columns)
