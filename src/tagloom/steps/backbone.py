"""Features from a pretrained vision transformer."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from tagloom.neural.backbones import TOKENS, load_backbone
from tagloom.neural.regions import group_patches
from tagloom.steps.base import ImageStep
from tagloom.vision.looks import looks_of


class Backbone(ImageStep):
    """One pass gives the image's `vector`, a map of `regions`, the `region_vectors`, and its patches' `looks`.

    With `patches`, it also gives every token under that name, and its centre in `places`.
    """

    stage = "features"
    images_per_job = 750

    backbone: str = "fast"
    int8: bool = True
    tokens: int = Field(TOKENS, ge=36, le=1000)
    side: int = Field(384, ge=64)
    regions: int = Field(8, ge=1, le=64)
    patches: bool = False

    @model_validator(mode="after")
    def _fit_side(self) -> Self:
        """Unless told, decode only as much as the patches of a picture twice as wide as high will cover."""
        if self.backbone == "fast" and "side" not in self.model_fields_set:
            vars(self)["side"] = round(20 * self.tokens**0.5)
        return self

    def output_names(self) -> tuple[str, ...]:
        return (
            "vector",
            "regions",
            "region_vectors",
            "looks",
            *(("patches", "places") if self.patches else ()),
        )

    def prepare(self) -> None:
        for network in load_backbone(self.backbone, self.int8, self.tokens).networks:
            network.prepare()

    def provenance(self) -> dict[str, str]:
        checkpoint = load_backbone(self.backbone, self.int8, self.tokens).networks[0].checkpoint
        return {"repository": checkpoint.repository, "revision": checkpoint.revision}

    def extract(self, image: np.ndarray) -> dict[str, np.ndarray]:
        backbone = load_backbone(self.backbone, self.int8, self.tokens)
        vector, patches = backbone.embed(image)
        regions = group_patches(patches, self.regions)
        masks = regions.ravel() == np.arange(regions.max() + 1)[:, None]
        pooled = backbone.pool(patches.reshape(regions.size, -1), masks)
        outputs = {"vector": vector, "regions": regions, "region_vectors": pooled.astype(np.float16)}
        outputs["looks"] = looks_of(image, *regions.shape)
        if self.patches:
            outputs["patches"] = patches.reshape(regions.size, -1).astype(np.float16)
            outputs["places"] = (np.indices(regions.shape).reshape(2, -1).T + 0.5) / regions.shape
        return outputs
