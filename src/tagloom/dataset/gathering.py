"""The scan stage: find the images and bring the record of tags up to date. It runs once, before any job."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tagloom.config.recipes import concept_steps
from tagloom.config.schema import Config
from tagloom.dataset.bursts import find_bursts
from tagloom.dataset.collection import Collection
from tagloom.dataset.groups import joined_groups
from tagloom.errors import TagloomError, some
from tagloom.files import DRY, changing_nothing
from tagloom.inputs.demo import make_demo
from tagloom.inputs.scan import Manifest, scan
from tagloom.keywords.reading import take_keywords
from tagloom.labels import NO, UNKNOWN, YES, Labels, lineage, namer
from tagloom.pipeline.folders import HASHES, MODEL_FILE, STATE
from tagloom.pipeline.model import Model
from tagloom.record import tags
from tagloom.record.corrections import Book, settle
from tagloom.record.given import take_given
from tagloom.record.reviews import take_reviews
from tagloom.record.store import ANSWER, SAMPLES, open_record
from tagloom.record.teaching import TAUGHT, words_of
from tagloom.typed_words import chosen_labels, phrases_of


def gather_unlabelled(config: Config) -> Collection:
    """Scan images for a method that needs no labels."""
    nothing = Labels([], [], np.zeros((0, 0), np.int8))
    return Collection(scan(config.folders, config.out / HASHES), nothing, nothing, "faces")


def gather(config: Config) -> Collection:
    """Scan the user's images or, if there are none, make and scan the demo."""
    if config.images is not None:
        return _gather(config.folders, config.labels, config)
    with TemporaryDirectory() as elsewhere:
        if not ((demo := config.out / "demo") / "labels.csv").exists():
            demo = Path(elsewhere) if DRY.get() else demo
            with changing_nothing(False):
                make_demo(demo)
        return replace(_gather([demo / "images"], demo / "labels.csv", config), demo=True)


def _gather(images: list[Path], source: Path | str | None, config: Config) -> Collection:
    collection = take_statements(scan(images, config.out / HASHES), source, config)
    if collection.manifest.root.is_dir():
        collection.bursts = bursts_of(collection, config, config.out / STATE / "sketches.npz")
    collection.groups = joined_groups(collection)
    _take_corrections(collection, config)
    return collection


def _take_corrections(collection: Collection, config: Config) -> None:
    if not (methods := [method for method in config.methods if concept_steps(config, method)]):
        if config.strike or config.rename:
            collection.notes.append(
                "No method of this run has concepts, so `strike` and `rename` do nothing."
            )
        return

    def open_book() -> Book:
        files = filter(Path.is_file, (config.out / method / MODEL_FILE for method in reversed(methods)))
        return Book(
            model.estimators[k] for model in map(Model.load, files) if (k := model.step_of("concepts"))
        )

    with open_record(config.out) as record:
        settled = settle(record, config.strike, config.rename, collection.verdicts.names, open_book)
        record.commit()
    collection.corrections, collection.waiting = settled[0].model_dump(mode="json"), settled[1]
    if collection.waiting:
        collection.notes.append(
            f"Run again to correct these, now that there is a rule book: {some(map(repr, settled[1]))}."
        )


def bursts_of(collection: Collection, config: Config, memory: Path | None) -> dict[str, str]:
    """Find the bursts among the labelled images, unless the user has chosen the test images."""
    if (
        not (config.evaluation.bursts and collection.labels.images)
        or "test" in collection.sides.values()
        or config.evaluation.train_per_class
    ):
        return {}
    known = collection.labels.merged(collection.manifest.ids[path] for path in collection.labels.images)
    yeses: dict[str, set[int]] = {image: set() for image in known.images}
    for row, column in np.argwhere(known.matrix == YES).tolist():
        yeses[known.images[row]].add(column)
    return find_bursts({image: collection.files[image] for image in yeses}, yeses, memory)


def with_words(given: Labels, words: list[str]) -> Labels:
    """Add the run's words to the labels. Nothing is known of a word that is new."""
    return given.over(sorted({*given.names, *phrases_of(words, given.names)}))


def task_of(given: Labels, config: Config) -> str:
    """Unless the settings say otherwise, one label on every image is classification."""
    one_each = np.count_nonzero(given.examples) > 1 and bool(((given.matrix == YES).sum(axis=1) == 1).all())
    return config.task if config.task != "auto" else "classification" if one_each else "tagging"


def take_statements(manifest: Manifest, source: Path | str | None, config: Config) -> Collection:
    """Record the answers, keywords and labels that are new, and settle what they say together."""
    with open_record(config.out) as record:
        if source is None and not config.words and record.fact("labels"):
            raise TagloomError(
                f"The last run in {config.out} had labels. Give --labels again, or use `tagloom update`."
            )
        notes = take_reviews(record, config.out, manifest, config.reviews)
        record.commit()  # the app's answers need not wait while keywords are read
        notes += take_keywords(record, config.out, manifest, everywhere=source == "keywords")
        record.commit()
        said = take_given(record, source, manifest, config.group, config.label_column)
        given = said.labels()
        if source is not None and not (given.examples.any() or config.words):
            raise TagloomError(
                f"No image has a label in {said.source}. Label a few, or name what to look for with --word."
            )
        record.commit()
        statements, samples = tags.in_force(record), record.fact(SAMPLES, {})
        taught = record.fact(TAUGHT, {})

    given = with_words(given, config.words + words_of(taught))
    answers = [s for s in statements if s.who == ANSWER and s.photo in manifest.copies]
    names = tags.with_accepted(given.names, answers)
    notes += _notes_on_labels({answer.label for answer in answers}, [*given.names, *taught], names)
    verdicts = tags.verdicts(statements, manifest.copies.keys(), names)

    # The user had no cause to add a label that our tag already gave, so that omission is no evidence.
    shown = verdicts.over(given.names).of(manifest.photos[path] for path in given.images).matrix == tags.SHOWN
    given.matrix[shown & (given.matrix == NO)] = UNKNOWN
    verdicts.matrix[verdicts.matrix == tags.SHOWN] = UNKNOWN
    verdicts = verdicts.of(np.compress((verdicts.matrix != UNKNOWN).any(axis=1), verdicts.images).tolist())

    only = config.only and config.only + [label for label in map(namer(names), taught) if label in names]
    unwanted = sorted(set(names) - chosen_labels(names, only, config.ignore))
    if names and unwanted == names:
        raise TagloomError("--only and --ignore leave no label to learn.")
    given = _without(given, unwanted, set(names) - chosen_labels(names, (), config.ignore))
    groups = {manifest.ids[path]: group for path, group in said.groups.items()}
    collection = Collection(manifest, given, verdicts, task_of(given, config), said.source, said.sides)
    notes = said.notes + notes
    return replace(collection, groups=groups, unwanted=unwanted, samples=samples, taught=taught, notes=notes)


def _without(given: Labels, unwanted: list[str], ignored: set[str]) -> Labels:
    """Drop labels. A photo that had ignored ones alone was never labelled for the others."""
    yes, is_ignored = given.matrix == YES, np.isin(given.names, list(ignored))
    labelled = yes[:, ~is_ignored].any(axis=1) | ~yes.any(axis=1)
    return given.of(np.compress(labelled, given.images).tolist()).over(
        sorted(set(given.names) - set(unwanted))
    )


def _notes_on_labels(answered: set[str], given: list[str], names: list[str]) -> list[str]:
    """Name the labels that answers have and the given labels have not, since they may be misspelt."""
    known, named = {parent for name in given for parent in lineage(name)}, namer(names)
    new, unknown = list[str](), list[str]()
    for label in sorted(set(map(named, answered)) - known):
        near = "".join(f" (did you mean {name!r}?)" for name in get_close_matches(label, known, n=1))
        (new if label in names else unknown).append(f"{label!r}{near}")
    notes = {
        "Answers have begun new labels": new,
        "These labels were answered with no, but are not among your labels": unknown,
    }
    return [f"{note}: {some(labels)}." for note, labels in notes.items() if labels]
