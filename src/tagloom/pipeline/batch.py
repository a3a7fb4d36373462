"""Passing a batch of images through a chain. The workflow and saved models both use this."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from tagloom.files import warm
from tagloom.inputs.content import GoneError
from tagloom.inputs.images import UnusableImageError
from tagloom.parallel import blocks, thread_map
from tagloom.pipeline.chain import IMAGE, MODEL, Chain, Node, source
from tagloom.pipeline.rows import Rows, Shards, named, output_among, stack
from tagloom.steps.base import Column

Seen = Callable[[str, Path, np.ndarray], None]  # takes a content id, its file and its pixels


class Batch:
    """Works out each step's result when it is first read, unless it is among the `stored` ones.

    `images` are those of the given ones that every stored step could use.
    """

    def __init__(
        self,
        chain: Chain,
        images: Sequence[str],
        stored: Mapping[str, Rows | Shards],
        models: Mapping[str, Any],
    ) -> None:
        self.chain, self.stored, self.models = chain, stored, models
        reasons = {k: reason for rows in stored.values() for k, reason in rows.skipped.items()}
        self.skipped = {image: reasons[image] for image in images if image in reasons}
        self.images = [image for image in images if image not in reasons]
        self._read: dict[str, Column] = {}
        self._applied: dict[str, dict[str, Column]] = {}

    def __getitem__(self, read: str) -> Any:
        name, _, output = read.partition(".")
        if output == MODEL:
            return self.models[name]
        if name in self.stored:
            if read not in self._read:
                self._read[read] = self.stored[name].column(output, self.images)
            return self._read[read]
        outputs = self._apply(name)
        return outputs[output_among(output, outputs)]

    def rows(self, name: str, files: Mapping[str, Path], seen: Seen | None = None) -> Rows:
        """Run one step on the batch. `files` says where each image is, and `seen` is shown each that is decoded."""
        if not self.images:
            return Rows([], {}, self.skipped)
        if self.chain[name].kind == "image":
            return self._extract(self.chain[name], files, seen)
        return Rows(self.images, self._apply(name), self.skipped)

    def column_names(self, read: str) -> Sequence[str] | None:
        """Name the last axis of a step's result, if its steps can."""
        if (node := self.chain.get(source(read))) is None:
            return None
        before = self.column_names(node.reads[0]) if node.reads else None
        return node.instance.column_names(self.models.get(source(read)), before)

    def _apply(self, name: str) -> dict[str, Column]:
        if name not in self._applied:
            inputs = [self[read] for read in self.chain[name].applied_reads]
            self._applied[name] = named(self.chain[name].instance.apply(self.models[name], *inputs))
        return self._applied[name]

    def _extract(self, node: Node, files: Mapping[str, Path], seen: Seen | None) -> Rows:
        step, columns = node.instance, {read: self[read] for read in node.reads if read != IMAGE}
        skipped, threads = dict(self.skipped), effective_n_jobs(None)

        def open_image(row: int) -> Any:
            image, file = self.images[row], files[self.images[row]]
            if step.reads_table:
                return step.open(file, image)
            if row + threads < len(self.images):
                reader.submit(warm, files[self.images[row + threads]])
            rgb = step.open(file, image)
            if seen and isinstance(rgb, np.ndarray):
                seen(image, file, rgb)
            return rgb

        def extract(part: slice) -> list[dict[str, np.ndarray]]:
            ready, found = [], []
            try:
                for row in range(part.start, part.stop):
                    image, inputs = self.images[row], {read: column[row] for read, column in columns.items()}
                    try:
                        inputs |= {IMAGE: open_image(row)} if IMAGE in node.reads else {}
                        ready.append([inputs[read] for read in node.reads])
                        if step.at_once == 1:  # the step may find that it cannot use the image
                            found += step.extract_all([ready.pop()])
                    except (UnusableImageError, GoneError) as error:
                        skipped[image] = str(error)
                return list(map(named, step.extract_all(ready) if ready else found))
            except Exception as error:
                error.add_note(f"It happened on {files.get(image, image)}.")
                raise

        with ThreadPoolExecutor(1) as reader:
            parts = thread_map(extract, blocks(len(self.images), step.at_once))
            reader.shutdown(cancel_futures=True)
        results = [own for part in parts for own in part]
        outputs = {key: stack([r[key] for r in results]) for key in (results[0] if results else ())}
        return Rows([image for image in self.images if image not in skipped], outputs, skipped)


def state_of(model: Any) -> dict[str, Any]:
    """Return what an estimator has learned, but for its scores of its own training images."""
    learned = (key for key in vars(model) if key.endswith("_") and not key.startswith(("_", "left_out_")))
    return {key: vars(model)[key] for key in learned}


def restore(node: Node, state: dict[str, Any]) -> Any:
    """Make a step's fitted estimator again from `state_of`."""
    model = node.instance.estimator()
    vars(model).update(state)
    return model
