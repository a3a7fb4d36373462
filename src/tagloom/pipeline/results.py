"""Reading a method's results back out of the cache."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.labels import NO
from tagloom.learn.calibration.probabilities import given_omission
from tagloom.parallel import blocks
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.model import Model
from tagloom.pipeline.specs import Sources
from tagloom.record.tags import ACCEPTED, GIVEN, REJECTED, hold

SCORES_AT_ONCE, IMAGES_AT_ONCE = 2_500_000, 2500  # a batch has at least so many of each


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


class Decisions(NamedTuple):
    """A batch of images, with a column for each label that the model knows.

    An accepted tag is kept. One that the user has said no to is not, and after a rejection its score is 0.
    Nor is one that a training image's labels leave out, unless it is likely even so.
    """

    paths: list[str]
    score: np.ndarray
    rank: np.ndarray
    kept: np.ndarray


class Tags(NamedTuple):
    """A batch of images, with a column for each of the collection's labels.

    `held` has the codes of `record.tags`. A label that the model does not know has no score.
    """

    paths: list[str]
    held: np.ndarray
    score: np.ndarray


class Opinions(NamedTuple):
    """What the model made of the same batch without the user's word, with the columns of `Decisions`."""

    score: np.ndarray
    kept: np.ndarray
    chance: np.ndarray  # the score, lowered where the image's labels leave the label out
    verdicts: np.ndarray  # in the codes of `record.tags`
    omitted: np.ndarray
    likely: np.ndarray  # kept, and if omitted then likely even so

    @property
    def new(self) -> np.ndarray:
        """Which tags are predicted."""
        return self.likely & (self.verdicts < GIVEN)


def opinions_of(
    score: np.ndarray,
    kept: np.ndarray,
    verdicts: np.ndarray,
    given: np.ndarray,
    propensities: np.ndarray,
    thresholds: np.ndarray,
) -> Opinions:
    """Weigh a model's decisions against the labels that were left out, which are NO in `given`."""
    omitted = (given == NO) & (verdicts < GIVEN) & (propensities > 0)
    chance = np.where(omitted, given_omission(score, propensities), score)
    return Opinions(score, kept, chance, verdicts, omitted, kept & (~omitted | (chance >= thresholds)))


def decisions_by_path(sources: Sources, collection: Collection) -> Iterator[tuple[Decisions, Tags, Opinions]]:
    """Yield the usable images in order, with the model's decisions and the tags that hold."""
    decisions, ids, names = sources.decisions, collection.manifest.ids, collection.verdicts.names
    scored = set(decisions.images)
    paths = [path for path, image in ids.items() if image in scored]
    parts = blocks(len(paths), max(SCORES_AT_ONCE // max(len(names), 1), IMAGES_AT_ONCE))
    batches = [[ids[path] for path in paths[part]] for part in parts]
    streams = (decisions.columns(output, batches) for output in ("score", "rank", "kept"))
    column = {name: j for j, name in enumerate(names)}
    known = [column[name] for name in sources.vocabulary]
    decider, given = sources.model(FINAL), collection.given.over(sources.vocabulary)
    for part, score, rank, kept in zip(parts, *streams, strict=True):
        verdicts = collection.verdicts_of(paths[part]).matrix
        chosen, chances = np.zeros(verdicts.shape, bool), np.full(verdicts.shape, np.nan, np.float32)
        chosen[:, known], chances[:, known] = kept, score
        said = verdicts[:, known], given.of(paths[part]).matrix
        own = opinions_of(
            np.asarray(score), np.asarray(kept), *said, decider.propensities_, decider.thresholds_
        )
        likely = chosen.copy()
        likely[:, known] = own.likely
        held = hold(verdicts, likely)
        tested = np.array([collection.sides.get(path) == "test" for path in paths[part]])
        chosen[~tested] = likely[~tested]  # a test image's row must show what the model alone would do
        chances[held == REJECTED] = 0
        chosen = (chosen & (verdicts < REJECTED)) | (held == ACCEPTED)
        yield (
            Decisions(paths[part], chances[:, known], np.asarray(rank), chosen[:, known]),
            Tags(paths[part], held, chances),
            own,
        )
