"""DINOv2 and SigLIP, at any size."""

import numpy as np
from PIL import Image

from tagloom.neural.base import Backbone, Embedding
from tagloom.neural.checkpoints import BICUBIC, Checkpoint
from tagloom.neural.devices import CPU
from tagloom.neural.network import Network
from tagloom.neural.sizes import Sizes


class Transformer(Backbone):
    """Where the model allows, its grid has about `tokens` patches, and follows the image's aspect ratio up to 4:1."""

    def __init__(self, network: str, checkpoint: Checkpoint, int8: bool, tokens: int, device: str) -> None:
        precision = "float32" if not int8 else "int8" if device == CPU else "float16"
        self._networks = [Network(network, checkpoint, precision, device)]
        self._sizes, self._count = Sizes.of(checkpoint.config), tokens
        self._resample = Image.Resampling(checkpoint.preprocessor.get("resample", BICUBIC))
        self._most_at_once = 1 if device == CPU else None
        self.weights = {"repository": checkpoint.repository, "revision": checkpoint.revision}
        self.reads_text = checkpoint.reads_text
        # Enough for a picture that is about twice as wide as high.
        across = (
            self._sizes.patch_size * tokens**0.5 * 10 if self._sizes.any_grid else self._sizes.image_size * 12
        )
        self.side = round(across / 7)

    def prepare(self) -> None:
        super().prepare()
        for network in self._networks:
            network.prepare()

    def _input(self, rgb: np.ndarray) -> np.ndarray:
        size, width = self._sizes.patch_size, self._sizes.image_size
        height, aspect = width, np.clip(rgb.shape[1] / rgb.shape[0], 1 / 4, 4)
        if self._sizes.any_grid:
            height, width = (size * round(np.sqrt(self._count * a)) for a in (1 / aspect, aspect))
        rows, columns = height // size, width // size
        pixels = np.asarray(Image.fromarray(rgb).resize((width, height), self._resample))
        patches = pixels[: rows * size, : columns * size].reshape(rows, size, columns, size, 3)
        return patches.transpose(0, 2, 4, 1, 3).reshape(rows, columns, -1)


class Dinov2(Transformer):
    """Its summary is the class token."""

    def __init__(self, checkpoint: Checkpoint, int8: bool, tokens: int, device: str) -> None:
        super().__init__("dinov2_tokens", checkpoint, int8, tokens, device)

    def _run(self, inputs: np.ndarray) -> list[Embedding]:
        grid, start = inputs.shape[1:3], 1 + self._sizes.num_register_tokens
        return [
            Embedding(np.stack([tokens[0], tokens[start:].mean(axis=0)]), tokens[start:].reshape(*grid, -1))
            for tokens in self._networks[0](pixels=inputs)
        ]


class Siglip(Transformer):
    """Its summaries of images and regions can be compared with those of texts."""

    def __init__(self, checkpoint: Checkpoint, int8: bool, tokens: int, device: str) -> None:
        super().__init__("siglip_tokens", checkpoint, int8, tokens, device)
        self._networks.append(Network("siglip_pool", checkpoint, "float32"))

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._networks[1](tokens=tokens, masks=masks)

    def _run(self, inputs: np.ndarray) -> list[Embedding]:
        grid = inputs.shape[1:3]
        whole = np.ones((1, grid[0] * grid[1]), bool)
        return [
            Embedding(np.stack([self.pool(tokens, whole)[0], tokens.mean(axis=0)]), tokens.reshape(*grid, -1))
            for tokens in self._networks[0](pixels=inputs)
        ]
