"""From what a source says about images to one vocabulary and a table of labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

import numpy as np

from tagloom.errors import TagloomError, some
from tagloom.labels import NO, SEPARATOR, UNKNOWN, YES, Labels, parent_pairs

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "trainval"), "train"
)
FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "x", "✓", "✔"), YES) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n"), NO
)
INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
MAX_LABELS = 20_000


@dataclass
class Annotations:
    """What one source says. In `said`, NO is a no that was written out.

    A label that is left out for an image in `said` is NO in the table of labels too.
    """

    source: str
    said: dict[str, dict[str, int]] = field(default_factory=dict)  # image -> label -> value
    sides: dict[str, str] = field(default_factory=dict)  # image -> "train" or "test"
    rows: dict[str, str] = field(default_factory=dict)  # a digest of each row of a label file -> its image
    groups: dict[str, str] = field(default_factory=dict)  # image -> its camera, its site or the like
    notes: list[str] = field(default_factory=list)

    def say(self, image: str, label: str, value: int = YES) -> None:
        """Record a value. Between rows about one image, yes wins over no, and no over unknown."""
        if tidy_label(label):
            values = self.said.setdefault(image, {})
            values[label] = max(value, values.get(label, UNKNOWN))

    def labels(self) -> Labels:
        """Merge spellings and fill in the table, noting what was merged."""
        spelling = self._spellings()
        names = sorted(set(spelling.values()))
        place = {name.casefold(): j for j, name in enumerate(names)}
        column = {label: place[name.casefold()] for label, name in spelling.items()}
        images = sorted(self.said)
        said = [self.said[image] for image in images]
        rows = np.repeat(np.arange(len(said)), list(map(len, said)))
        columns = np.fromiter(map(column.__getitem__, chain.from_iterable(said)), np.intp)
        values = np.fromiter(chain.from_iterable(map(dict.values, said)), np.int8)
        matrix = np.full((len(images), len(names)), NO, np.int8)
        for value in (UNKNOWN, NO, YES):  # between spellings of one label, the last of these wins
            matrix[rows[values == value], columns[values == value]] = value
        for child, parent in parent_pairs(names):  # a heron is a bird, where birds are a label too
            matrix[matrix[:, child] == YES, parent] = YES
        self._note_look_alikes(names)
        return Labels(images, names, matrix)

    def _spellings(self) -> dict[str, str]:
        """Map each label as typed to the commonest spelling among those that differ only in case."""
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for label, count in Counter(chain.from_iterable(self.said.values())).items():
            groups[tidy_label(label).casefold()][label] = count
        if len(groups) > MAX_LABELS:
            raise TagloomError(
                f"There are {len(groups):,} different labels in {self.source}, and the limit is {MAX_LABELS:,}. "
                "Usually captions, ids or file names were taken for labels, or several labels for one because "
                f"no {SEPARATOR} is between them. The first are: {some((f'{k!r:.40}' for k in groups), 3)}."
            )
        spelling: dict[str, str] = {}
        for typed in groups.values():
            name = tidy_label(max(typed, key=lambda label: (typed[label], label)))
            spelling |= dict.fromkeys(typed, name)
            if len(typed) > 1:
                self._note(f"Spellings merged into {name!r}: {', '.join(map(repr, sorted(typed)))}.")
        return spelling

    def _note_look_alikes(self, names: list[str]) -> None:
        """Name labels that differ only in a final stop or in the width of their letters."""
        groups = defaultdict(list)
        for name in names:
            groups[unicodedata.normalize("NFKC", name).casefold().rstrip(".,;")].append(repr(name))
        if alike := [" and ".join(group) for group in groups.values() if len(group) > 1]:
            self._note(f"These labels look alike, but are kept apart: {some(alike)}.")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


@lru_cache(maxsize=2 * MAX_LABELS)
def tidy_label(label: str) -> str:
    """Normalise Unicode and spacing, and drop control characters."""
    return re.sub(r"\s+", " ", INVISIBLE.sub("", unicodedata.normalize("NFC", label))).strip()
