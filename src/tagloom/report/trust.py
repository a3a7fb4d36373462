"""How far each label's new tags can be trusted."""

from collections import defaultdict
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from scipy.stats import beta, betabinom

from tagloom.dataset.collection import Collection
from tagloom.learn.calibration.decider import THOROUGH
from tagloom.learn.calibration.doubts import FEW
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.results import decisions_by_path
from tagloom.pipeline.specs import Sources
from tagloom.record.spot_checks import LEAST_SAMPLE
from tagloom.record.tags import ACCEPTED, GIVEN, REJECTED
from tagloom.report.verdicts import NO_TAGS, Verdict

TRUSTED_SHARE, CONFIDENCE = 0.7, 0.95
LEAST_JUDGED, LEAST_AGAINST = 5, 10
FEW_NEW = 10
OUTGROWN = 1.5  # a sample no longer speaks for a label that has so many times as many new tags


class Tag(NamedTuple):
    """A tag that the model gives to a photo, without having seen what the user said of that photo."""

    photo: str
    unit: str  # the photos of one burst or group share it
    score: float
    right: bool | None  # by the user's word; None if there is none
    answered: bool = False
    new: bool = False  # it is predicted


def verdicts_of(sources: Sources, collection: Collection) -> dict[str, Verdict]:
    """Judge every label that the run was to learn."""
    names, decider, manifest = sources.vocabulary, sources.model(FINAL), collection.manifest
    tags, against = defaultdict(list), [set[str]() for _ in names]
    for (paths, *_), _, own in decisions_by_path(sources, collection):
        units = [collection.unit_of(manifest.ids[path]) for path in paths]
        denied = own.omitted | (own.verdicts >= REJECTED)
        for label, found in enumerate(against):
            if len(found) < LEAST_AGAINST:
                found.update(units[row] for row in np.flatnonzero(denied[:, label]))
        rows, labels = kept = np.nonzero(own.kept)
        facts = (array[kept].tolist() for array in (own.score, own.verdicts, denied, own.new))
        for row, label, score, said, no, is_new in zip(rows.tolist(), labels.tolist(), *facts, strict=True):
            right, answered = not no if no or said >= GIVEN else None, said in (ACCEPTED, REJECTED)
            tags[label].append(Tag(manifest.photos[paths[row]], units[row], score, right, answered, is_new))

    verdicts = dict.fromkeys(collection.labels.names, Verdict("held back", doubt=FEW))
    for label, (name, doubt) in enumerate(zip(names, decider.doubts_, strict=True)):
        opposed, thorough = len(against[label]) >= LEAST_AGAINST, decider.propensities_[label] >= THOROUGH
        judged = judge(tags[label], _sample(name, tags[label], collection), opposed, thorough)
        verdicts[name] = Verdict("held back", doubt=doubt) if doubt else judged
    return verdicts


def judge(tags: list[Tag], sample: list[Tag], opposed: bool, thorough: bool) -> Verdict:
    """Judge a label's new tags by a random sample of them or, failing that, by other tags like them.

    Those others prove nothing unless the label is `opposed` by enough counter-examples. Unless it is
    given in a `thorough` way, a tag that was left out may well be right, so it cannot be called weak.
    """
    if not (new := [tag for tag in tags if tag.new]):
        return Verdict(NO_TAGS)
    right, judged = _count(sample or _as_likely([tag for tag in tags if tag.right is not None], new))
    # Other tags say nothing for one that the photo's own labels leave out.
    units = len({tag.unit for tag in new})
    covered = len({tag.unit for tag in new if sample or tag.right is None})
    # This allows both for the doubt about the rate and for the luck of a few new tags.
    sure = betabinom.sf(ceil(TRUSTED_SHARE * units) - 1, covered, right + 1, judged - right + 1) >= CONFIDENCE
    yeses, answers = _count([tag for tag in tags if tag.answered])
    disputed = answers >= LEAST_JUDGED and yeses < TRUSTED_SHARE * answers

    if judged < LEAST_JUDGED or not (sample or opposed):
        verdict = "unsure"
    elif sure and (sample or not disputed):
        verdict = "trust"
    elif beta.median(right + 1, judged - right + 1) >= 0.5:
        verdict = "check"
    else:
        verdict = "weak" if sample or thorough else "unsure"
    counts = (right, judged) if sample or opposed else (0, 0)
    chancy = not sure and beta.sf(TRUSTED_SHARE, right + 1, judged - right + 1) >= 0.99 and units < FEW_NEW
    return Verdict(
        verdict, len(new), *counts, sampled=bool(sample), chancy=bool(chancy and verdict == "check")
    )


def _sample(label: str, tags: list[Tag], collection: Collection) -> list[Tag]:
    """Return the label's answered spot checks, as they were answered, if they still speak for its new tags."""
    if not (sample := collection.samples.get(label)):
        return []
    said = collection.verdicts.of(sample["photos"]).over([label]).matrix[:, 0]
    manifest, found = collection.manifest, []
    for photo, verdict in zip(sample["photos"], said.tolist(), strict=True):
        if verdict >= GIVEN:
            unit = collection.unit_of(manifest.ids[manifest.copies[photo][0]])
            found.append(Tag(photo, unit, 1, verdict < REJECTED, answered=True))
    fresh = len({tag.photo for tag in tags if tag.new}) <= OUTGROWN * sample["of"]
    return found if fresh and len(found) >= LEAST_SAMPLE else []


def _as_likely(known: list[Tag], new: list[Tag]) -> list[Tag]:
    """Drop the surest of the known tags until the rest are on average no surer than the new ones."""

    def odds(tags: list[Tag]) -> np.ndarray:
        return logit(np.clip([tag.score for tag in tags], 0.01, 0.99))

    known = sorted(known, key=lambda tag: tag.score)
    means = np.cumsum(odds(known)) / np.arange(1, len(known) + 1)
    return known[: np.sum(means <= odds(new).mean() + 1e-6)]


def _count(tags: list[Tag]) -> tuple[int, int]:
    """Return how many independent photos bear out their tags, of how many. Most of a burst must."""
    units = defaultdict(list)
    for tag in tags:
        units[tag.unit].append(bool(tag.right))
    return sum(sum(own) >= TRUSTED_SHARE * len(own) for own in units.values()), len(units)
