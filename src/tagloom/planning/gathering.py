"""The scan stage: find the images and read their labels. It runs once, before any job."""

from pathlib import Path

import numpy as np

from tagloom.errors import TagloomError
from tagloom.inputs.annotations import Annotations, tidy_label
from tagloom.inputs.demo import make_demo
from tagloom.inputs.label_sources import from_file, from_folders
from tagloom.inputs.reviews import keep_reviews, read_reviews
from tagloom.inputs.scan import Manifest, scan
from tagloom.keywords.source import from_keywords
from tagloom.labels import NO, YES, Labels
from tagloom.pipeline.collection import Collection
from tagloom.planning.bursts import find_bursts
from tagloom.planning.jobs import HASHES, STATE
from tagloom.planning.schema import Config


def gather_unlabelled(config: Config) -> Collection:
    """Scan images for a method that needs no labels."""
    assert config.images is not None
    return Collection(
        scan(config.images, config.out / HASHES), Labels([], [], np.zeros((0, 0), np.int8)), "faces"
    )


def gather(config: Config) -> Collection:
    """Scan the user's images or, if there are none, make and scan the demo."""
    images, source = config.images, config.labels
    if images is None:
        images, source = config.out / "demo/images", config.out / "demo/labels.csv"
        if not source.exists():
            make_demo(source.parent)
    manifest = scan(images, config.out / HASHES)
    said = _annotations(source, manifest, config.out)
    labels = said.labels()
    if not ((labels.matrix == NO).any(axis=0) & (labels.examples > 0)).any():
        raise TagloomError(
            f"Every labelled image has the same labels ({', '.join(labels.names)}), so there is "
            "nothing to tell apart. Add images with another label, such as 'other'."
        )
    spelling = {name.casefold(): name for name in [*map(tidy_label, config.words), *labels.names]}
    labels = labels.over(sorted(spelling.values()))
    one_each = bool(((labels.matrix == YES).sum(axis=1) == 1).all())
    task = config.task if config.task != "auto" else "classification" if one_each else "tagging"

    keep_reviews(config.reviews, config.out)
    reviewed, notes = read_reviews(config.out, manifest)
    answers = [
        (path, spelling.get(k.casefold(), k), value) for (path, k), value in (said.answers | reviewed).items()
    ]
    collection = Collection(
        manifest,
        labels,
        task,
        said.source,
        answers,
        said.sides,
        {},
        said.notes + notes,
        config.images is None,
    )
    own_hold_out = "test" not in said.sides.values() and not config.evaluation.train_per_class
    if config.evaluation.bursts and own_hold_out and images.is_dir():
        known = collection.labels.merged(manifest.ids[path] for path in collection.labels.images)
        yeses = {
            image: frozenset(np.flatnonzero(row == YES).tolist())
            for image, row in zip(known.images, known.matrix, strict=True)
        }
        files = {image: collection.files[image] for image in yeses}
        collection.bursts = find_bursts(files, yeses, config.out / STATE / "sketches.npz")
    return collection


def _annotations(source: Path | str | None, manifest: Manifest, out: Path) -> Annotations:
    if isinstance(source, Path):
        return from_file(source, manifest.ids, manifest.twins)
    return from_keywords(manifest, out) if source == "keywords" else from_folders(manifest.ids)
