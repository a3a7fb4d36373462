"""Any step's result in a finished run, by image path."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tagloom.dataset.collection import Collection
from tagloom.errors import TagloomError, some, suggest
from tagloom.inputs.matching import Matcher
from tagloom.parallel import blocks
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.chain import MODEL
from tagloom.pipeline.folders import method_folder
from tagloom.pipeline.rows import output_among
from tagloom.pipeline.specs import Sources, published_spec

BATCH = 500


def step_output(
    out: Path | str, name: str, images: Iterable[Path | str] | None = None, mmap: bool = False
) -> Any:
    """Read what one step of a finished run gave.

    Parameters
    ----------
    out : str or Path
        The run's output folder, with its cache.
    name : str
        `METHOD.STEP` for a step's first output, `METHOD.STEP.OUTPUT` for another, or `METHOD.STEP.model` for
        its fitted estimator. Steps are named as in the method's recipe.
    images : iterable of str or Path, default=None
        Paths of images, as a label file would give them. None means every image.
    mmap : bool, default=False
        Whether to map stored results into memory, read-only, and not read them.

    Returns
    -------
    dict of str to ndarray, or estimator
        Each usable image's array, by its path in the collection, or the estimator.
    """
    method, _, read = name.partition(".")
    step, _, output = read.partition(".")
    sources, ids = _published(Path(out), method)
    if step not in sources.chain:
        raise TagloomError(f"{method} has no step {step!r}. {suggest(step, sources.chain)}")
    if output == MODEL and step in sources.models:
        return sources.model(step)
    if images is not None:
        matcher = Matcher(ids)
        fits = {
            str(typed): matcher.find(str(typed))
            for typed in ([images] if isinstance(images, str | Path) else images)
        }
        if unclear := [typed for typed, found in fits.items() if len(found) != 1]:
            raise TagloomError(f"These paths fit no image of the run, or several: {some(unclear)}.")
        ids = {path: ids[path] for (path,) in fits.values()}

    wanted, rows = dict.fromkeys(ids.values()), dict[str, Any]()
    for shard in map(Artifact, sources.shards.get(step, ())):
        if not wanted.keys().isdisjoint(held := shard.get("images")):
            column = shard.get("outputs", output_among(output, shard.keys("outputs")), mmap=mmap)
            rows |= {
                k: row if mmap else row.copy() for k, row in zip(held, column, strict=True) if k in wanted
            }
    for part in () if step in sources.shards else blocks(len(wanted), BATCH):  # a cheap step is applied again
        if (batch := sources.batch(list(wanted)[part])).images:
            rows |= zip(batch.images, batch[read], strict=True)
    return {path: rows[image] for path, image in ids.items() if image in rows}


def _published(out: Path, method: str) -> tuple[Sources, dict[str, str]]:
    """Return where a method's published results came from, and the content id of each path."""
    out = (folder := method_folder(out, method)).parent
    if spec := published_spec(folder):
        sources = Sources(**spec["sources"]).within(out)
        if all(path.exists() for path in (out / spec["collection"], *sources.paths)):
            return sources, Collection.load(out / spec["collection"]).manifest.ids
    raise TagloomError(
        f"The cache of {out} no longer has the steps of {method}. Delete {out / method} and run again."
    )
