"""A finished method, saved in one file and applied to new images."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tagloom.errors import TagloomError
from tagloom.inputs.content import content_id, file_hash, identified, photo_of
from tagloom.parallel import thread_map
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.pipeline.batch import Batch, restore, state_of
from tagloom.pipeline.chain import FINAL, Chain, Node
from tagloom.pipeline.folders import MODEL_FILE, method_folder
from tagloom.pipeline.rows import Rows
from tagloom.pipeline.settings_paths import with_paths, without_paths
from tagloom.pipeline.upgrades import upgrade_steps
from tagloom.search.index import Index
from tagloom.sharing import name_only

if TYPE_CHECKING:
    import pandas as pd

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
    def load(cls, folder: Path | str, method: str | None = None, device: str = "cpu") -> Self:
        """Open a run's output folder, one method's folder, or its `model.npz`.

        Parameters
        ----------
        folder : str or Path
            What to open.
        method : str, default=None
            Which of an output folder's methods. None means its latest run's first.
        device : str, default="cpu"
            Where its backbone is to run, wherever it ran before.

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
        chain = {name: _on_device(node, device) for name, node in chain.items()}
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
                _check_weights(node)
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
        for part in batched(files.items(), BATCH, strict=False):
            rows = self.batch(dict(part)).rows(FINAL, files)
            veto(rows.outputs, rows.images, self.labels, self.rejected)
            yield rows

    def tag(self, files: Iterable[Path | str] | Path | str, scores: bool = False) -> dict[str, Any]:
        """Return each file's kept labels, likeliest first. A file that is no image is left out.

        Parameters
        ----------
        files : str, Path or iterable of those
            The images to tag.
        scores : bool, default=False
            Whether to give each label with its probability, as a dict.

        Returns
        -------
        dict of str to list of str, or to dict of str to float
            The labels, by each file's name as it was given.
        """
        ids, found = self._identified(
            files if isinstance(files, Iterable) and not isinstance(files, str) else [files]
        )
        tags: dict[str, Any] = {}
        for rows in self.decide(found):
            for row, (image, kept) in enumerate(self.kept_tags(rows).items()):
                chances = (
                    dict(zip(self.labels, rows.outputs["score"][row].tolist(), strict=True)) if scores else {}
                )
                tags[image] = {label: chances[label] for label in kept} if scores else kept
        return {file: tags[image] for file, image in ids.items() if image in tags}

    def predict_proba(self, images: Any) -> "pd.DataFrame":  # noqa: UP037 (help() reads it before pandas is imported)
        """Give the probability of every label for some images.

        Parameters
        ----------
        images : str, Path, ndarray, PIL image, or iterable of those
            Files, or pictures in memory. An array is (height, width) or (height, width, 3 or 4) in RGB, with
            integers up to 255 or floats from 0 to 1. An image that cannot be used is an error.

        Returns
        -------
        DataFrame
            A row for each image, by its file's name as it was given or else by its number, and a column
            for each label.
        """
        import pandas as pd

        from tagloom.inputs.arrays import as_files

        names, scores = [], [np.zeros((0, len(self.labels)), np.float32)]
        for part in as_files(images, BATCH):
            ids, found = self._identified(file for _, file in part)
            (rows,) = self.decide(found)
            for name, file in part:
                if reason := rows.skipped.get(ids[str(file)]):
                    raise TagloomError(f"The image {name} cannot be used: {reason}.")
                names.append(name)
            scores.append(np.asarray(rows.column("score", [ids[str(file)] for _, file in part])))
        index, columns = pd.Index(names, name="image"), pd.Index(self.labels, name="label")
        return pd.DataFrame(np.concatenate(scores), index, columns)

    def _identified(self, files: Iterable[Any]) -> tuple[dict[str, str], dict[str, Path]]:
        """Return the content id of each name, and the file of each content id."""
        names = []
        for file in files:
            if not (isinstance(file, str | PathLike) and Path(file).is_file()):
                raise TagloomError(
                    f"{file!s:.200} is not a file. For a folder, give its files; for pictures in memory, use "
                    "`predict_proba`."
                )
            names.append(str(file))
        found = thread_map(identified, names)
        self.recognise(found)
        return {name: image for name, (image, _) in zip(names, found, strict=True)}, dict(found)

    def kept_tags(self, decisions: Rows) -> dict[str, list[str]]:
        """Return each image's kept labels, likeliest first."""
        rows = zip(decisions.images, *(decisions.outputs.get(o, []) for o in ("score", "kept")), strict=True)
        return {image: likeliest_first(self.labels, score, kept) for image, score, kept in rows}


def _on_device(node: Node, device: str) -> Node:
    """What was learned in a GPU's float16 is nearest to the CPU's float32."""
    if node.step != "backbone" or node.settings.get("device", "cpu") == device:
        return node
    changes = {"device": device} | ({"int8": False} if device == "cpu" else {})
    return Node.model_validate(node.model_dump() | {"settings": node.settings | changes})


def _check_weights(node: Node) -> None:
    if (
        node.step == "backbone"
        and (now := node.instance.provenance())["revision"] != node.made_with["revision"]
    ):
        raise TagloomError(
            f"The model was made with revision {node.made_with['revision']} of {now['repository']}, but that is "
            f"now {now['revision']}, and its scores would mean nothing. Put those weights and their description "
            "back, or run again."
        )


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
