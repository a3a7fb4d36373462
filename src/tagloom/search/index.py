"""What a search reads: for each label, the images that may have it; and each image's vector."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagloom.neural.checkpoints import SIGLIP
from tagloom.pipeline.artifacts import Artifact

FILE = "search.npz"
LEAST_LISTED = 0.02  # an image less likely than this is not listed under a label
GIVEN = 1.0  # added to the probability where the user gave the label
TEXT_STEEPNESS = 80  # how fast the log-odds of a phrase grow with its cosine


class Index:
    """Opens quickly: arrays are read when first used.

    With `mmap` the largest arrays are mapped, which is quicker. On Windows no run can then replace the file.
    """

    def __init__(self, folder: Path, mmap: bool = False) -> None:
        self.folder, self._file, self._mmap = folder, Artifact(folder / FILE), mmap
        self.labels: list[str] = self._file.get("labels")
        # The setting, if there are vectors. Released indexes meant the first SigLIP by `accurate`.
        self.backbone: str | None = self._file.get("weights" if "weights" in self._file else "backbone")
        if self.backbone == "accurate" and "weights" not in self._file:
            self.backbone = SIGLIP.repository

    def loaded(self) -> Self:
        """Read now what a search by likeness needs, since a run may replace the file."""
        for name in ("paths", "ids", "root", *(("vectors", "lengths") if self.backbone else ("listed",))):
            getattr(self, name)
        return self

    @cached_property
    def paths(self) -> list[str]:
        """The images, in order."""
        return self._names[1:-1].decode().split("\0")

    @property
    def size(self) -> int:
        """The number of images. Like `path` and `row`, it does not list them all, which takes longer than a search."""
        return len(self._gaps) - 1

    def path(self, row: int) -> str:
        """Name one image."""
        return self._names[self._gaps[row] + 1 : self._gaps[row + 1]].decode()

    def row(self, path: str) -> int | None:
        """Find one image."""
        at = self._names.find(f"\0{path}\0".encode(errors="surrogatepass"))
        return None if at < 0 else int(np.searchsorted(self._gaps, at))

    @cached_property
    def _names(self) -> bytes:
        return b"".join([b"\0", self._file.get("paths", mmap=self._mmap), b"\0"])

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.flatnonzero(np.frombuffer(self._names, np.uint8) == 0)

    @cached_property
    def ids(self) -> list[str]:
        """Each image's content id."""
        return self._file.get("ids").astype(str).tolist()

    @cached_property
    def root(self) -> Path:
        """The folder that the paths are relative to."""
        return Path(self._file.get("root"))

    @property
    def folders(self) -> list[Path]:
        """The folders that were scanned."""
        return [self.root / top for top in self._file.get("tops")] if "tops" in self._file else [self.root]

    def chances(self, label: int) -> np.ndarray:
        """Return every image's probability of a label, plus `GIVEN` if the user gave it."""
        starts, images, values = self.listed
        chances = np.zeros(self.size, np.float32)
        chances[images[starts[label] : starts[label + 1]]] = values[starts[label] : starts[label + 1]]
        return chances

    def holds(self, label: int) -> np.ndarray:
        """Return which images have a label in the table of tags."""
        starts, images, _ = self.listed
        own, holds = slice(starts[label], starts[label + 1]), np.zeros(self.size, bool)
        holds[images[own]] = self.holding[own]
        return holds

    @cached_property
    def holding(self) -> np.ndarray:
        """For each listed value, whether the tag holds."""
        return self._file.get("holding") if "holding" in self._file else self.listed[2] >= GIVEN

    @cached_property
    def listed(self) -> list[np.ndarray]:
        """Label j lists `images[starts[j]:starts[j + 1]]`, with those `values`."""
        return [self._file.get(name) for name in ("starts", "images", "values")]

    @cached_property
    def vectors(self) -> np.ndarray:
        """The backbone's summary of each image, in int8."""
        return np.asarray(self._file.get("vectors", mmap=self._mmap))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each vector."""
        return self._file.get("lengths")

    @property
    def reads_text(self) -> bool:
        """Whether the vectors can be compared with phrases."""
        from tagloom.neural.registry import reads_text

        return bool(self.backbone and reads_text(self.backbone))

    def phrase_chances(self, phrase: str) -> np.ndarray:
        """Return every image's probability of showing what a phrase says."""
        from tagloom.neural.registry import checkpoint_of
        from tagloom.neural.text import embed_words, even_cosine

        checkpoint = checkpoint_of(str(self.backbone))
        cosines = self.cosines(embed_words([phrase], checkpoint)[0])
        return 1 / (1 + np.exp(TEXT_STEEPNESS * (even_cosine(checkpoint) - cosines)))

    def cosines(self, vector: np.ndarray) -> np.ndarray:
        """Compare every image's summary with a vector."""
        vector = (vector / np.linalg.norm(vector)).astype(np.float32)
        parts = np.array_split(self.vectors, len(self.vectors) // 1000 + 1)
        return np.concatenate([part @ vector for part in parts]) / self.lengths


def index_tree(
    root: Path,
    ids: Mapping[str, str],
    labels: list[str],
    cells: list[np.ndarray],
    vectors: np.ndarray | None,
    backbone: str | None,
) -> dict[str, Any]:
    """Lay out an index. `ids` maps paths to content ids.

    `cells` are parallel arrays of image, label, value, and whether the tag holds.
    """
    images, columns, values, holding = cells
    order = np.argsort(columns, kind="stable")
    tree = {
        "root": str(root),
        "paths": np.frombuffer("\0".join(ids).encode(), np.uint8),
        "ids": np.array(list(ids.values()), bytes),
        "labels": labels,
        "starts": np.searchsorted(columns[order], np.arange(len(labels) + 1)),
        "images": images[order].astype(np.int32),
        "values": values[order].astype(np.float32),
        "holding": holding[order],
        "weights": backbone,
    }
    if vectors is None:
        return tree
    return tree | {
        "vectors": vectors,
        "lengths": np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)),
    }


def quantised(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector to fill the range of int8."""
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True))).astype(np.int8)
