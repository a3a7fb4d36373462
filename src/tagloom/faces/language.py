"""Sentences about faces, and queries in the same words. Sizes are relative to the collection."""

import re
from collections.abc import Iterator

import numpy as np

from tagloom.errors import TagloomError, suggest
from tagloom.faces.geometry import FEATURES
from tagloom.learn.afs.membership import TERMS, concept_weights, membership, single_memberships

NOUNS = ("right eye", "left eye", "nose", "mouth", "eyes")
OTHER_NOUNS = {"eye": "eyes", "lips": "mouth", "noses": "nose", "mouths": "mouth"}
ADJECTIVES = {
    **{term: (term, "area") for term in TERMS},
    "big": ("large", "area"),
    "little": ("small", "area"),
    "average": ("medium", "area"),
    "wide": ("large", "width"),
    "narrow": ("small", "width"),
    "tall": ("large", "height"),
    "long": ("large", "height"),
    "short": ("small", "height"),
    "thin": ("small", "height"),
    "wider": ("large", "width"),
    "narrower": ("small", "width"),
    "taller": ("large", "height"),
    "shorter": ("small", "height"),
    **dict.fromkeys(("round", "full", "slender"), ("large", "shape")),
    **dict.fromkeys(("slim", "broad"), ("small", "shape")),
}
FILLERS = {"a", "an", "with", "the", "very", "unusually"}
MEASURES = (*FEATURES, "shape")  # the last is height over width
UNUSUAL = 0.9
MOST_REFERENCE = 2000


class Faces:
    """Fuzzy descriptions of a collection of measured faces. "Eyes" means the mean of the two eyes."""

    def __init__(self, measurements: np.ndarray) -> None:
        values = _values(measurements)
        self._low, self._span = values.min(axis=0), np.maximum(np.ptp(values, axis=0), 1e-12)
        self._scaled = (values - self._low) / self._span
        self._weights = concept_weights(self._scaled, self._scaled)

    def sentences(self, others: np.ndarray | None = None) -> Iterator[str]:
        """Describe each face, or some others, by the sizes of its parts and by any unusual dimension."""
        scaled = self._scaled if others is None else (_values(others) - self._low) / self._span
        if not len(scaled):
            return
        singles = single_memberships(concept_weights(scaled, self._scaled), self._weights)
        shapes = [(word, noun) for word in ("wide", "narrow", "tall", "short") for noun in NOUNS[2:]]
        shape_concepts = [_concept(noun, *ADJECTIVES[word]) for word, noun in shapes]
        for row in singles:
            sizes = (
                [row[_concept(noun, term, "area")] for term in TERMS] for noun in ("eyes", "nose", "mouth")
            )
            eyes, nose, mouth = (TERMS[np.argmax(degrees) if max(degrees) else -1] for degrees in sizes)
            sentence = f"{eyes.capitalize()} eyes, a {nose} nose and a {mouth} mouth"
            if row[shape_concepts].max() >= UNUSUAL:
                word, noun = shapes[row[shape_concepts].argmax()]
                sentence += f"; the {noun} {'are' if noun == 'eyes' else 'is'} unusually {word}"
            yield f"{sentence}."

    def memberships(self, query: str) -> np.ndarray:
        """Return each face's AFS membership in a query. `not` binds first, then `and`, then `or`."""
        degrees = []
        for concepts, negated in _alternatives(query):
            weights = np.abs(negated - self._weights[:, concepts])
            step = 1 if len(concepts) == 1 else -(-len(weights) // MOST_REFERENCE)
            degrees.append(membership(weights, weights[::step], range(len(concepts))))
        return np.max(degrees, axis=0)

    def fits(self, query: str) -> np.ndarray:
        """Return the faces that a query holds for: those whose own sentences could have said it."""
        singles = single_memberships(self._weights, self._weights)
        by_term = singles.reshape(len(singles), -1, len(TERMS))
        best = np.where(by_term.any(axis=2), by_term.argmax(axis=2), TERMS.index("medium"))
        holds = (best[..., None] == np.arange(len(TERMS))).reshape(singles.shape) | (singles >= UNUSUAL)
        return np.any(
            [(holds[:, own] != negated).all(axis=1) for own, negated in _alternatives(query)], axis=0
        )


def _values(measurements: np.ndarray) -> np.ndarray:
    """Return a row of every noun's `MEASURES` for each face."""
    values = np.concatenate([measurements, measurements[:, :2].mean(axis=1, keepdims=True)], axis=1).astype(
        float
    )
    shapes = values[..., FEATURES.index("height")] / np.maximum(values[..., FEATURES.index("width")], 1e-6)
    return np.dstack([values, shapes]).reshape(len(values), len(NOUNS) * len(MEASURES))


def _alternatives(query: str) -> Iterator[np.ndarray]:
    """Yield for each side of an `or` its concepts, and which of them are negated."""
    for text in re.split(r"\bor\b", query.casefold()):
        yield np.transpose(list(dict.fromkeys(_conditions(text))))


def _concept(noun: str, term: str, feature: str) -> int:
    return 3 * (NOUNS.index(noun) * len(MEASURES) + MEASURES.index(feature)) + TERMS.index(term)


def _conditions(text: str) -> Iterator[tuple[int, bool]]:
    """Read phrases such as "large and not wide nose", "small mouth height" or "the nose is wide"."""
    turned = re.sub(r"((?:(?:right|left) )?\w+) (?:is|are) ((?:(?:not|very|unusually) )*\w+)", r"\2 \1", text)
    words = re.findall(r"(?:right|left)[ _]eye|[^\s,;.]+", turned)
    words = [OTHER_NOUNS.get(word, word).replace("_", " ") for word in words if word not in (*FILLERS, "and")]
    waiting, negated, complete = [], False, False
    for word, after in zip(words, [*words[1:], ""], strict=False):
        complete = word in NOUNS or (complete and word in FEATURES)
        if word in ("not", "no"):
            negated = not negated
        elif word in ADJECTIVES:
            waiting.append((*ADJECTIVES[word], negated))
            negated = False
        elif word in NOUNS and waiting:
            yield from (
                (_concept(word, term, after if after in FEATURES else feature), no)
                for term, feature, no in waiting
            )
            waiting = []
        elif word not in NOUNS and word not in FEATURES:
            raise TagloomError(
                f"{word!r} does not describe a face. {suggest(word, [*ADJECTIVES, *NOUNS, *FEATURES])}"
            )
        elif word in NOUNS or not complete:
            complete = False
            break
    if not complete:
        raise TagloomError(
            f"Cannot read {text.strip()!r}. Give a size and a part, as in 'large eyes and not wide nose'."
        )
