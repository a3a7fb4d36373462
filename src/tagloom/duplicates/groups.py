"""The job that writes duplicates.csv, and works out the app's stacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from tagloom.dataset.bursts import SECONDS, time_taken
from tagloom.dataset.collection import Collection
from tagloom.inputs.content import photo_of
from tagloom.inputs.tables import write_csv
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks
from tagloom.pipeline.folders import DUPLICATES
from tagloom.pipeline.rows import Shards
from tagloom.pipeline.specs import DuplicatesSpec

OVERALL, AT_WORST = 0.04, 0.2  # the most of their detail in which copies differ
LAYOUT = 0.6  # the weight of broad shapes, beside the backbone's vector, in choosing pairs to compare
BURST = 0.7  # the cosine from which shots that were taken together are a burst


def find_duplicates(spec: DuplicatesSpec) -> dict[str, Any]:
    """Write the groups of copies. Return the `stacks`, the largest file first, in which bursts are joined too."""
    manifest = Collection.load(spec.collection).manifest
    features, joined = Shards(spec.features), DisjointSet(manifest.photos.values())
    read = set(features.images)
    images = [image for image in manifest.paths if image in read]
    bursts: Iterable[tuple[int, int]] = ()

    def groups(pairs: Iterable[tuple[int, int]]) -> list[list[str]]:
        for one, other in pairs:
            joined.merge(photo_of(images[one]), photo_of(images[other]))
        members, skipped = defaultdict[str, list[str]](list), features.skipped
        for path, image in manifest.ids.items():
            members[joined[photo_of(image)]] += [path] * (image not in skipped)
        return [paths for paths in members.values() if len(paths) > 1]

    pairs = []
    if len(images) > 1:
        batches = [images[part] for part in blocks(len(images), 10_000)]
        vectors = np.concatenate(
            [np.asarray(own)[:, 0].copy() for own in features.columns("vector", batches)]
        )
        vectors = unit(vectors - vectors.sum(axis=0) / (len(vectors) + 100))
        pairs = copies(vectors, np.concatenate(list(features.columns("sketch", batches)))).tolist()
        bursts = _bursts(vectors, [manifest.root / manifest.paths[image] for image in images])
    rows = ((path, str(number)) for number, paths in enumerate(groups(pairs), start=1) for path in paths)
    write_csv(Path(DUPLICATES), ["image", "group"], rows)
    stacks = [sorted(own, key=lambda path: -_size(manifest.root / path)) for own in groups(bursts)]
    return {"stacks": stacks}


def copies(vectors: np.ndarray, sketches: np.ndarray) -> np.ndarray:
    """Return the pairs of rows that show one picture, given their unit vectors and their sketches."""
    from tagloom.duplicates.alignment import differences, layouts
    from tagloom.duplicates.candidates import nearest_pairs

    pairs = nearest_pairs(np.hstack([vectors * (1 - LAYOUT) ** 0.5, layouts(sketches) * LAYOUT**0.5]))
    return pairs[(differences(sketches, pairs) <= [OVERALL, AT_WORST]).all(axis=1)]


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0


def _bursts(vectors: np.ndarray, files: list[Path]) -> Iterator[tuple[int, int]]:
    """A camera numbers its files, so the shots of a burst follow each other."""
    taken = cache(time_taken)
    for one, other in pairwise(range(len(files))):
        if vectors[one] @ vectors[other] >= BURST and abs(taken(files[one]) - taken(files[other])) <= SECONDS:
            yield one, other
