"""Fitting a method without Snakemake or an output folder, by the code that the jobs use."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.dataset.as_found import as_found
from tagloom.dataset.collection import Collection
from tagloom.dataset.gathering import bursts_of, task_of, with_words
from tagloom.dataset.splits import Splits
from tagloom.errors import TagloomError
from tagloom.inputs.annotations import Annotations
from tagloom.inputs.content import identified
from tagloom.inputs.scan import Manifest
from tagloom.parallel import thread_map
from tagloom.pipeline.batch import Batch, restore
from tagloom.pipeline.chain import FINAL, Chain, describes_faces
from tagloom.pipeline.fitting import fit_step
from tagloom.pipeline.model import Model
from tagloom.pipeline.rows import Rows
from tagloom.pipeline.specs import Training


def fit_model(
    labels: Mapping[Path | str, Iterable[str] | str],
    method: str = "embedding",
    settings: Mapping[str, Any] | None = None,
) -> Model:
    """Fit a method on labelled images, in memory. It gives the model that a run on the same images gives.

    Parameters
    ----------
    labels : mapping of str or Path to str or iterable of str
        Each image file's label or labels. A file with an empty list is unlabelled, and shows what else there is.
    method : str, default="embedding"
        The name of a recipe, shipped or among the settings.
    settings : mapping of str to object, default=None
        Settings that differ from the defaults, with keys as for `--set`.

    Returns
    -------
    Model
        It can tag images, and be saved.
    """
    config, files = (
        load_config(overrides=(settings or {}).items()),
        [Path(file).absolute() for file in labels],
    )
    if describes_faces(chain_of(config, method)) or not files:
        raise TagloomError("Give some labelled images, and a method that learns from labels.")
    if config.strike or config.rename:
        raise TagloomError("`strike` and `rename` name the concepts of an output folder, so they need a run.")
    manifest, said = (
        Manifest(Path(os.path.commonpath([file.parent for file in files]))),
        Annotations("the labels"),
    )
    pairs = sorted(zip(files, labels.values(), strict=True), key=lambda pair: pair[0])
    for (image, file), (_, own) in zip(thread_map(identified, sorted(files)), pairs, strict=True):
        path = file.relative_to(manifest.root).as_posix()
        manifest.ids[path], manifest.stamps[path] = image, file.stamp
        for label in [own] if isinstance(own, str) else own:
            said.say(path, label)
    given = with_words(said.labels(), config.words)
    collection = Collection(manifest, given, given.of([]), task_of(given, config))
    collection.bursts = bursts_of(collection, config, None)
    config.evaluation.refit = True
    config.methods = [method]
    results = _Results(chain_of(as_found(config, collection), method))
    split = Splits(collection, config).final

    for name, node in results.chain.items():
        node.instance.prepare()
        if node.kind == "fitted":
            results.fits[name] = fit_step(results, name, Training(split.evidence, split.folds))
        if node.stored and name != FINAL:
            results.stored[name] = results.batch(split.evidence.images).rows(name, collection.files)
    examples = {image: manifest.paths[image] for image in results.fits[FINAL]["trained_on"]}
    return Model(
        method, split.training.names, results.chain, results.estimators(None), manifest.root, examples, {}
    )


@dataclass
class _Results:
    """What jobs would have left in the cache."""

    chain: Chain
    stored: dict[str, Rows] = field(default_factory=dict)
    fits: dict[str, dict[str, Any]] = field(default_factory=dict)

    def batch(self, images: Sequence[str], fold: int | None = None) -> Batch:
        return Batch(self.chain, images, self.stored, self.estimators(fold))

    def left_out(self, name: str) -> dict[str, Any]:
        return self.fits[name]["left_out"]

    def estimators(self, fold: int | None) -> dict[str, Any]:
        chain, fits = self.chain, self.fits
        states = {
            n: fits[n]["folds"][fold] if fold is not None and chain[n].cross_fitted else fits[n]["model"]
            for n in fits
        }
        return {
            name: None if state is None else restore(chain[name], state) for name, state in states.items()
        }
