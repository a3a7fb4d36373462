"""From what a source says about images to one vocabulary and a table of labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from tagloom.errors import TagloomError
from tagloom.labels import LEVEL, NO, UNKNOWN, YES, Labels

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "trainval"), "train"
)
FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), YES) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n"), NO
)
INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
Answers = dict[tuple[str, str], int]  # (image, label) -> YES or NO


@dataclass
class Annotations:
    """What one source says. Labels left out on an image with any label count as no."""

    source: str
    said: dict[str, dict[str, int]] = field(default_factory=dict)  # image -> label -> value
    sides: dict[str, str] = field(default_factory=dict)  # image -> "train" or "test"
    answers: Answers = field(default_factory=dict)  # single answers, which say nothing of other labels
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
        column = {name: j for j, name in enumerate(names)}
        images = sorted(self.said)
        matrix = np.full((len(images), len(names)), NO, np.int8)
        for row, image in zip(matrix, images, strict=True):
            for label, value in sorted(self.said[image].items(), key=lambda pair: pair[1]):
                row[column[spelling[label]]] = value
        for name in names:  # a heron is a bird, where birds are a label too
            levels = name.split(LEVEL)
            for depth in range(1, len(levels)):
                if (parent := column.get(LEVEL.join(levels[:depth]))) is not None:
                    matrix[matrix[:, column[name]] == YES, parent] = YES
        if not (matrix == YES).any():
            raise TagloomError(
                f"No image has a label in {self.source}. Label a few images for each of two labels or more."
            )
        return Labels(images, names, matrix)

    def _spellings(self) -> dict[str, str]:
        """Map each label as typed to the commonest spelling among those that differ only in case."""
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for label, count in Counter(label for said in self.said.values() for label in said).items():
            groups[tidy_label(label).casefold()][label] = count
        spelling: dict[str, str] = {}
        for typed in groups.values():
            name = tidy_label(max(typed, key=lambda label: (typed[label], label)))
            spelling |= dict.fromkeys(typed, name)
            if len(typed) > 1:
                self.notes.append(f"Spellings merged into {name!r}: {', '.join(map(repr, sorted(typed)))}.")
        return spelling


def tidy_label(label: str) -> str:
    """Normalise Unicode and spacing, and drop control characters."""
    return re.sub(r"\s+", " ", INVISIBLE.sub("", unicodedata.normalize("NFC", label))).strip()
