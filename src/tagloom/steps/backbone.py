"""Features from a pretrained network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from tagloom.neural import base
from tagloom.neural.backbones import TOKENS, load_backbone
from tagloom.neural.devices import CPU
from tagloom.neural.regions import group_patches
from tagloom.neural.registry import BackboneName
from tagloom.steps.base import ImageStep
from tagloom.vision.looks import looks_of
from tagloom.vision.sketches import sketch_of


class Backbone(ImageStep):
    """One pass gives the image's `vector` and `sketch`, a map of `regions`, `region_vectors`, and patches' `looks`.

    With `patches`, it also gives every token under that name, and its centre in `places`.
    """

    stage = "features"
    images_per_job = 750
    unkeyed = frozenset({"batch"})

    backbone: BackboneName = "fast"
    int8: bool = True
    tokens: int = Field(TOKENS, ge=36, le=1000)
    device: str = CPU
    batch: int = Field(32, ge=1, le=1024)
    side: int = Field(384, ge=64)
    regions: int = Field(8, ge=1, le=64)
    patches: bool = False

    @model_validator(mode="after")
    def _fit_side(self) -> Self:
        """Unless told, decode only as much as the backbone will see."""
        vars(self)["device"] = self.device.lower()
        if "side" not in self.model_fields_set:
            vars(self)["side"] = max(self.on_cpu.side, 64)
        return self

    @property
    def on_cpu(self) -> base.Backbone:
        """The backbone, for where there may be no device."""
        return load_backbone(self.backbone, self.int8, self.tokens, CPU)

    @property
    def on_device(self) -> bool:
        return self.device != CPU

    @property
    def at_once(self) -> int:
        return self.batch if self.on_device else 1

    def output_names(self) -> tuple[str, ...]:
        always = "vector", "regions", "region_vectors", "looks", "sketch"
        return (*always, "patches", "places") if self.patches else always

    def prepare(self) -> None:
        load_backbone(self.backbone, self.int8, self.tokens, self.device).prepare()

    def provenance(self) -> dict[str, str]:
        return self.on_cpu.weights

    def extract(self, image: np.ndarray) -> dict[str, np.ndarray]:
        return self.extract_all([[image]])[0]

    def extract_all(self, inputs: Sequence[Sequence[Any]]) -> list[Any]:
        backbone, images = (
            load_backbone(self.backbone, self.int8, self.tokens, self.device),
            [k for (k,) in inputs],
        )
        return [
            self._outputs(backbone, *pair) for pair in zip(images, backbone.embed_all(images), strict=True)
        ]

    def _outputs(
        self, backbone: base.Backbone, image: np.ndarray, seen: base.Embedding
    ) -> dict[str, np.ndarray]:
        regions = group_patches(seen.patches, self.regions)
        tokens, masks = (
            seen.patches.reshape(regions.size, -1),
            regions.ravel() == np.arange(regions.max() + 1)[:, None],
        )
        outputs = {
            "vector": seen.vector,
            "regions": regions,
            "region_vectors": backbone.pool(tokens, masks).astype(np.float16),
            "looks": looks_of(image, *regions.shape),
            "sketch": sketch_of(image),
        }
        if self.patches:
            outputs["patches"] = tokens.astype(np.float16)
            outputs["places"] = (np.indices(regions.shape).reshape(2, -1).T + 0.5) / regions.shape
        return outputs
