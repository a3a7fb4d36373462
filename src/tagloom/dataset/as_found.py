"""The settings that depend on what the scan has found."""

import numpy as np

from tagloom.config.loading import merge
from tagloom.config.recipes import chain_of, concept_steps
from tagloom.config.schema import Config
from tagloom.dataset.collection import Collection
from tagloom.errors import TagloomError, some
from tagloom.evidence import FEW_EXAMPLES
from tagloom.neural.registry import reads_text
from tagloom.record.teaching import words_of
from tagloom.typed_words import phrases_of

ENOUGH_ANSWERS = 5  # so many yeses to one label let a method learn that cannot read words
MANY = 6  # a label with fewer examples is no cause for folds


def as_found(config: Config, collection: Collection) -> Config:
    """Settle the words, the backbone, the methods that can learn, their corrections, and whether folds are needed."""
    config, given, labels = config.model_copy(deep=True), collection.given, collection.labels
    config.words += words_of(collection.taught)
    examples, phrases = (
        dict(zip(given.names, given.examples, strict=True)),
        phrases_of(config.words, labels.names),
    )
    wanted = {word: phrase for word, phrase in phrases.items() if word in examples}
    if config.backbone == "auto":
        needs_text = any(phrase or examples[word] < FEW_EXAMPLES for word, phrase in wanted.items())
        config.backbone = "accurate" if needs_text or not given.examples.any() else "fast"
    yeses = dict(zip(labels.names, labels.examples, strict=True))
    if not reads_text(config.backbone) and (unknown := [word for word in wanted if not yeses[word]]):
        raise TagloomError(
            f"The backbone {config.backbone} cannot read words, and these have no example: {some(unknown)}. "
            "Leave the backbone unnamed, or label a few photos with each."
        )
    if not given.examples.any() and labels.examples.max(initial=0) < ENOUGH_ANSWERS:
        _drop_methods_that_need_examples(config, collection)
    for method in config.methods if collection.corrections else ():
        corrected = {f"{step}.corrections": collection.corrections for step in concept_steps(config, method)}
        config.recipes[method] = merge(config.recipes[method], corrected)
    config.evaluation.bursts = _needs_folds(collection)
    return config


def _drop_methods_that_need_examples(config: Config, collection: Collection) -> None:
    def needs_examples(method: str) -> bool:
        fitted = (node.instance for node in chain_of(config, method).values() if node.kind == "fitted")
        return any(step.supervised and not step.sees_unlabelled for step in fitted)

    dropped = list(filter(needs_examples, config.methods))
    if dropped == config.methods:
        raise TagloomError(
            f"{dropped[0]} learns from examples. Give --labels, or use the method `embedding`."
        )
    config.methods = [method for method in config.methods if method not in dropped]
    if dropped and collection.labels.names:
        collection.notes.append(f"Left out until some photos are labelled: {some(dropped)}.")


def _needs_folds(collection: Collection) -> bool:
    """Leaving one image out is nearly unbiased unless many, or most of a label's, have others like them."""
    labels = collection.labels.merged(collection.manifest.ids[path] for path in collection.labels.images)
    units = labels.merged(map(collection.unit_of, labels.images))
    crowded = (labels.examples >= MANY) & (2 * units.examples <= labels.examples)
    return len(units.images) < 0.9 * len(labels.images) or bool(np.any(crowded))
