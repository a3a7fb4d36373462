"""The user's labels that look wrong."""

from typing import NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.pipeline.results import decisions_by_path
from tagloom.pipeline.specs import Sources
from tagloom.record.tags import GIVEN

MOST_SUSPECTS = 2000
# A label is suspect only if most of its other examples are recognised, and it scores so far below its
# usual rate, or so low beside a sure other label, that a slip is likelier than an odd example.
LEAST_EXAMPLES, RECOGNISED, SLIPS, UNLIKELY, SURE = 8, 0.7, 0.05, 0.05, 0.9


class Suspect(NamedTuple):
    """A given label and its score. `instead` is the likeliest label that the image was not given, if any."""

    score: float
    path: str
    label: str
    instead: str


def suspects_of(sources: Sources, collection: Collection) -> list[Suspect]:
    """Return the given labels that a model which did not see them finds least likely, the worst first."""
    names, suspects = sources.vocabulary, []
    rates = collection.given.over(names).examples / max(len(collection.given.images), 1)
    examples, recognised = np.zeros((2, len(names)))
    spoken_of = set(collection.verdicts.images)
    labelled = collection.of(path for path, photo in collection.manifest.photos.items() if photo in spoken_of)
    for (paths, *_), _, own in decisions_by_path(sources, labelled):
        given, others = own.verdicts == GIVEN, np.where(own.omitted, own.score, 0)
        examples += given.sum(axis=0)
        recognised += (given & (own.score >= 0.5)).sum(axis=0)
        rivalled = (others.max(axis=1, initial=0) >= SURE)[:, None] & (own.score < UNLIKELY)
        for row, label in np.argwhere(given & (rivalled | (own.score < SLIPS * rates))):
            instead = names[others[row].argmax()] if others[row].max() >= 0.5 else ""
            suspects.append(Suspect(float(own.score[row, label]), paths[row], names[label], instead))
    reliable = set(np.compress((examples >= LEAST_EXAMPLES) & (recognised >= RECOGNISED * examples), names))
    return sorted(suspect for suspect in suspects if suspect.label in reliable)[:MOST_SUSPECTS]
