"""A finished method, saved in one file and applied to new images."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagloom.errors import TagloomError
from tagloom.inputs.content import content_id, file_hash, photo_of
from tagloom.parallel import blocks
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.pipeline.batch import Batch, restore, state_of
from tagloom.pipeline.chain import FINAL, Chain, Node
from tagloom.pipeline.folders import MODEL_FILE, method_folder
from tagloom.pipeline.rows import Rows
from tagloom.pipeline.settings_paths import with_paths, without_paths
from tagloom.pipeline.upgrades import upgrade_steps
from tagloom.search.index import Index
from tagloom.sharing import name_only

FORMAT = 5
BATCH = 200


@dataclass
class Model:
    """A chain of steps with all that they learned. It comes from `Model.load` or `fit_model`.

    Parameters
    ----------
    method : str
        The name of its recipe.
    labels : list of str
        Its vocabulary.
    chain : dict of str to Node
        Its steps in order, with their settings.
    estimators : dict of str to estimator
        What each fitted step learned.
    root : Path or None
        The images folder. The file holds no absolute path, so it is None for a model that has left its folder.
    examples : dict of str to str
        The path under `root` of each training image, by content id. Only explanations use them.
    rejected : dict of str to list of str
        The labels that the user has said no to, by photo id.
    rejected_files : dict of str to list of str, default=None
        The same by file hash, as models of format 2 have them.
    """

    method: str
    labels: list[str]
    chain: Chain
    estimators: dict[str, Any]
    root: Path | None
    examples: dict[str, str]
    rejected: dict[str, list[str]]
    rejected_files: dict[str, list[str]] | None = None

    def __post_init__(self) -> None:
        self.examples = name_only(self.examples)  # a table of features may name images by absolute paths

    @classmethod
    def load(cls, folder: Path | str, method: str | None = None) -> Self:
        """Open a run's output folder, one method's folder, or its `model.npz`.

        Parameters
        ----------
        folder : str or Path
            What to open.
        method : str, default=None
            Which of an output folder's methods. None means its latest run's first.

        Returns
        -------
        Model
            The saved model.
        """
        if not (path := Path(folder)).exists():
            raise TagloomError(
                f"{path} does not exist. Give the --out folder of a finished run, or a model.npz."
            )
        if not path.is_file() and not (path := method_folder(path, method) / MODEL_FILE).is_file():
            raise TagloomError(
                f"{path.parent} describes faces and has no tagger. Name another with --method."
            )
        file = Artifact(path)
        if "format" not in file or file.get("format") < 2:
            raise TagloomError(f"{file.path} is not a tagloom model.")
        if (version := file.get("format")) > FORMAT:
            raise TagloomError(
                f"{file.path} has format {version}, but this tagloom reads up to {FORMAT}. Upgrade tagloom."
            )
        tree = file.get()
        if version < 4:
            upgrade_steps(tree)
        chain = {name: Node(**node) for name, node in tree["chain"].items()}
        if version == 2:
            root, rejected, rejected_files = Path(tree["root"]), {}, tree["rejected"]
        else:
            root, rejected, rejected_files = None, tree["rejected"], tree["rejected_files"]
            with suppress(OSError, TagloomError):
                root = Index(path.parent).root
            chain = with_paths(chain, path.parent) if tree["paths_removed"] else chain
        estimators = {name: restore(chain[name], state) for name, state in tree["states"].items()}
        return cls(
            tree["method"],
            tree["labels"],
            chain,
            estimators,
            root,
            tree["examples"],
            rejected,
            rejected_files,
        )

    def save(self, path: Path | str) -> None:
        """Write the model, with each step's settings and code digest, and no absolute path.

        Parameters
        ----------
        path : str or Path
            The file to write, such as `model.npz`.
        """
        chain = {name: without_paths(node).model_dump() for name, node in self.chain.items()}
        states = {name: state_of(estimator) for name, estimator in self.estimators.items()}
        about = {
            "method": self.method,
            "labels": self.labels,
            "examples": self.examples,
            "rejected": self.rejected,
            "rejected_files": self.rejected_files,
            "paths_removed": any(chain[name]["settings"] != n.settings for name, n in self.chain.items()),
        }
        save(Path(path), {"format": FORMAT, **about, "chain": chain, "states": states})

    @property
    def example_files(self) -> dict[str, Path]:
        """Where each training image was, if that is known."""
        return {image: self.root / path for image, path in self.examples.items()} if self.root else {}

    def learned_from(self, file: Path) -> bool:
        """Whether a file is among the training images, which format 2 knew by their file hashes."""
        return content_id(file) in self.examples or file_hash(file) in self.examples

    def recognise(self, files: Iterable[tuple[str, Path]]) -> None:
        """Carry rejections from format 2 over to the photos in these pairs of content id and file."""
        for image, file in files if self.rejected_files else ():
            known_as = file_hash(file) if file.is_file() else image  # a table's row keeps its id
            if self.rejected_files and (labels := self.rejected_files.get(known_as)):
                self.rejected[photo_of(image)] = sorted({*labels, *self.rejected.get(photo_of(image), [])})

    def batch(self, files: Mapping[str, Path]) -> Batch:
        """Read images, given as content id -> file, so that any step's result can be asked for."""
        self.recognise(files.items())
        stored: dict[str, Rows] = {}
        for name, node in self.chain.items():
            if node.kind == "image":
                node.instance.prepare()
                stored[name] = Batch(self.chain, list(files), stored, {}).rows(name, files)
        return Batch(self.chain, list(files), stored, self.estimators)

    def batch_of(self, file: Path) -> Batch:
        """Read one image, which must be usable."""
        if not file.is_file():
            raise TagloomError(f"{file} is not an image file.")
        batch = self.batch({content_id(file): file})
        for reason in batch.skipped.values():
            raise TagloomError(f"{file} cannot be used: {reason}.")
        return batch

    def step_of(self, kind: str) -> str:
        """Return the name in the chain of the first step of a kind, or "" if there is none."""
        return next((name for name, node in self.chain.items() if node.step == kind), "")

    def region_maps(self, batch: Batch) -> Any:
        """Return each image's map of region numbers, or None if the method has no regions."""
        for name, node in self.chain.items():
            if node.instance.stage == "segment" or node.step == "backbone":
                return batch[f"{name}.regions" if node.step == "backbone" else name]
        return None

    def decide(self, files: Mapping[str, Path]) -> Iterator[Rows]:
        """Yield `score`, `rank` and `kept`, a batch of images at a time."""
        items = list(files.items())
        for part in blocks(len(items), BATCH):
            rows = self.batch(dict(items[part])).rows(FINAL, files)
            veto(rows.outputs, rows.images, self.labels, self.rejected)
            yield rows

    def tag(self, files: Iterable[Path | str] | Path | str) -> dict[str, list[str]]:
        """Return each file's kept labels, likeliest first. A file that is no image is left out.

        Parameters
        ----------
        files : str, Path or iterable of those
            The images to tag.

        Returns
        -------
        dict of str to list of str
            The labels, by each file's name as it was given.
        """
        ids = {str(file): content_id(file) for file in ([files] if isinstance(files, str | Path) else files)}
        self.recognise((image, Path(file)) for file, image in ids.items())
        batches = self.decide({image: Path(file) for file, image in ids.items()})
        tags = {image: kept for rows in batches for image, kept in self.kept_tags(rows).items()}
        return {file: tags[image] for file, image in ids.items() if image in tags}

    def kept_tags(self, decisions: Rows) -> dict[str, list[str]]:
        """Return each image's kept labels, likeliest first."""
        rows = zip(decisions.images, *(decisions.outputs.get(o, []) for o in ("score", "kept")), strict=True)
        return {image: likeliest_first(self.labels, score, kept) for image, score, kept in rows}


def veto(
    outputs: Mapping[str, Any], images: list[str], labels: list[str], rejected: Mapping[str, list[str]]
) -> None:
    """Clear `score` and `kept` in place wherever the user has said no. `rejected` is by photo id."""
    for row, image in enumerate(images):
        if refused := rejected.get(photo_of(image)):
            for name in outputs.keys() & {"score", "kept"}:
                outputs[name][row, np.isin(labels, refused)] = 0


def likeliest_first(labels: list[str], score: np.ndarray, chosen: np.ndarray) -> list[str]:
    """Name one image's chosen labels."""
    return [labels[j] for j in sorted(np.flatnonzero(chosen), key=lambda j: -score[j])]
