"""What a method may learn from, once the training images have been chosen."""

from collections.abc import Collection as Names

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.evidence import FEW_EXAMPLES, Evidence
from tagloom.inputs.content import photo_of
from tagloom.labels import UNKNOWN, YES
from tagloom.record.tags import ACCEPTED

# A sample of the unlabelled images fills the training images up to ENOUGH, within these limits.
ENOUGH, LEAST_UNLABELLED, MOST_UNLABELLED = 5000, 1000, 3000


def evidence_of(
    collection: Collection, paths: list[str], unlabelled: list[str], words: Names[str]
) -> Evidence:
    """Gather what is known of some images, and add the first of the `unlabelled` content ids.

    The labels are those that have an example there, and the `words`.
    """
    ids, by_path = collection.manifest.ids, collection.labels.of(paths)
    names = [
        name for name, count in zip(by_path.names, by_path.examples, strict=True) if count or name in words
    ]
    said = by_path.over(names).merged(ids[path] for path in paths)
    images = said.images + unlabelled[: np.clip(ENOUGH - len(said.images), LEAST_UNLABELLED, MOST_UNLABELLED)]

    matrix = said.of(images).matrix
    stated = collection.verdicts.over(names).of(map(photo_of, images)).matrix >= ACCEPTED
    given = (matrix == YES) & ~stated
    # A word's first examples count as answers: the user has only begun to give it.
    stated |= given & np.isin(names, list(words)) & (given.sum(axis=0) < FEW_EXAMPLES)
    # Leaving out a label that the user never gives unasked says nothing.
    matrix[~stated & ~(given & ~stated).any(axis=0)] = UNKNOWN

    chosen_for = {ids[path] for path in set(paths).intersection(collection.given.images)}
    labelled = np.array([image in chosen_for for image in images], bool)
    independent = said.merged(map(collection.burst_of, said.images))
    return Evidence(images, names, matrix, labelled, stated, independent.examples)
