"""The scan stage: find the images and read their labels. It runs once, before any job."""

from pathlib import Path

from tagloom.errors import TagloomError
from tagloom.inputs.annotations import tidy_label
from tagloom.inputs.demo import make_demo
from tagloom.inputs.label_sources import from_file, from_folders
from tagloom.inputs.own_tables import is_table
from tagloom.inputs.scan import scan
from tagloom.labels import NO, YES
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.schema import Config


def check_inputs(config: Config) -> None:
    """Refuse a wrong path, or words that cannot be scored, before anything is written."""
    if config.words and config.backbone != "accurate":
        raise TagloomError("Words without examples need a text tower: add --set backbone=accurate.")
    if config.images is None:
        if config.labels is not None:
            raise TagloomError("Labels were given, but no images folder.")
    elif not (config.images.is_dir() or is_table(config.images)):
        problem = "is neither a folder nor a table" if config.images.exists() else "does not exist"
        raise TagloomError(f"The images folder {config.images} {problem}.")
    elif config.labels is None:
        raise TagloomError(
            "Say where the labels are: a file with the columns image,labels, or `folders` if each "
            "class has a folder (--labels FILE|folders, or labels= in the config)."
        )
    elif isinstance(config.labels, Path) and not config.labels.is_file():
        raise TagloomError(f"The label file {config.labels} does not exist. Give a file, or `folders`.")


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
