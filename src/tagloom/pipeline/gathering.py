"""The scan stage: find the images and read their labels. It runs once, before any job."""

from pathlib import Path

import numpy as np

from tagloom.errors import TagloomError
from tagloom.inputs.annotations import tidy_label
from tagloom.inputs.demo import make_demo
from tagloom.inputs.label_sources import from_file, from_folders
from tagloom.inputs.scan import scan
from tagloom.labels import NO, YES, Labels
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.schema import Config


def gather_unlabelled(config: Config, memory: Path) -> Collection:
    """Scan images for a method that needs no labels."""
    assert config.images is not None
    return Collection(
        scan(config.images, memory), Labels([], [], np.zeros((0, 0), np.int8)), "", {}, [], "faces", False
    )


def gather(config: Config, memory: Path) -> Collection:
    """Scan the user's images or, if there are none, make and scan the demo."""
    images, source = config.images, config.labels
    if images is None:
        images, source = config.out / "demo/images", config.out / "demo/labels.csv"
        if not source.exists():
            make_demo(source.parent)
    manifest = scan(images, memory)
    said = from_file(source, manifest.ids) if isinstance(source, Path) else from_folders(manifest.ids)
    labels = said.labels()
    if not ((labels.matrix == NO).any(axis=0) & (labels.examples > 0)).any():
        raise TagloomError(
            f"Every labelled image has the same labels ({', '.join(labels.names)}), so there is "
            "nothing to tell apart. Add images with another label, such as 'other'."
        )
    known = {name.casefold() for name in labels.names}
    new = {word.casefold(): word for word in map(tidy_label, config.words) if word.casefold() not in known}
    labels = labels.over(sorted([*labels.names, *new.values()]))
    one_each = bool(((labels.matrix == YES).sum(axis=1) == 1).all())
    task = config.task if config.task != "auto" else "classification" if one_each else "tagging"
    return Collection(manifest, labels, said.source, said.sides, said.notes, task, config.images is None)
