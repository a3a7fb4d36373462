"""Each image's nearest others, without comparing all pairs."""

import numpy as np

from tagloom.learn.cluster.kmeans import Codebook
from tagloom.parallel import blocks, thread_map

NEIGHBOURS, ALIKE = 3, 0.6  # so many are taken for each image, from this cosine
CELL, VISITS = 1000, 8  # the images in a cell, and the cells in which an image looks


def nearest_pairs(vectors: np.ndarray) -> np.ndarray:
    """Return distinct (earlier, later) rows of unit vectors. Images are sorted into cells by k-means."""
    cells = Codebook(max(len(vectors) // CELL, 1), 5, spherical=True, max_samples=30_000).fit(vectors)
    centres = cells.cluster_centers_
    visits = np.concatenate(
        [_best(vectors[part] @ centres.T, VISITS) for part in blocks(len(vectors), 10_000)]
    )

    def pairs_in(cell: int) -> np.ndarray:
        """Return rows of a visitor, a member of the cell that is near it, and their cosine."""
        members, visitors = np.flatnonzero(visits[:, 0] == cell), np.flatnonzero((visits == cell).any(axis=1))
        found, own = [np.zeros((0, 3))], vectors[members].T
        for part in blocks(len(visitors), 256) if len(members) else ():
            cosines = vectors[visitors[part]] @ own
            rows, columns = np.broadcast_arrays(
                np.arange(len(cosines))[:, None], _best(cosines, NEIGHBOURS + 1)
            )
            near = np.dstack([visitors[part][rows], members[columns], cosines[rows, columns]])
            found.append(near[(near[..., 2] >= ALIKE) & (near[..., 0] != near[..., 1])])
        return np.concatenate(found)

    near = np.concatenate(thread_map(pairs_in, range(len(centres))))
    pairs = near[np.lexsort((-near[:, 2], near[:, 0])), :2].astype(np.intp)
    places = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    return np.unique(np.sort(pairs[places < NEIGHBOURS], axis=1), axis=0)


def _best(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's few largest values, the largest first."""
    values, columns = values.copy(), []
    for _ in range(min(count, values.shape[1])):
        columns.append(values.argmax(axis=1))
        values[np.arange(len(values)), columns[-1]] = -np.inf
    return np.column_stack(columns)
