"""Labels from the keywords that photos carry."""

from collections import defaultdict
from pathlib import Path

from tagloom.errors import TagloomError, some
from tagloom.inputs.annotations import Annotations
from tagloom.inputs.scan import Manifest
from tagloom.keywords.hierarchy import has_label, is_part_of
from tagloom.keywords.journal import labels_written
from tagloom.keywords.photos import Library
from tagloom.labels import LEVEL, NO


def from_keywords(manifest: Manifest, out: Path) -> Annotations:
    """Read the user's own keywords.

    One that tagloom wrote counts as if it were not there, and as a rejection once the user has removed it.
    """
    library, written, annotations = (
        Library(manifest),
        labels_written(out),
        Annotations("the photos' keywords"),
    )
    found, unread = {}, []
    for image in manifest.ids:
        try:
            found[image] = library.keywords(image)
        except (TagloomError, OSError) as error:
            unread.append(f"{image}: {error}")
    if unread:
        annotations.notes.append(
            f"The keywords of {len(unread)} photos could not be read: {some(unread, 3)}."
        )

    # A bare "Heron" is the same label as "Birds > Heron", unless there are several such.
    paths = defaultdict(set)
    for label in {label for labels, _ in found.values() for label in labels if LEVEL in label}:
        paths[label.rpartition(LEVEL)[2].casefold()].add(label)
    in_full = {leaf: label for leaf, (label, *others) in paths.items() if not others}

    for image, (labels, marked) in found.items():
        ours = marked | written.get(image, set())
        theirs = {in_full.get(label.casefold(), label) for label in labels if not is_part_of(label, ours)}
        for label in theirs:
            annotations.say(image, label)
        for label in ours:
            if not has_label(labels, label):
                annotations.answers[image, label] = NO
    return annotations
