"""The two pretrained vision transformers, behind one interface."""

from abc import ABC, abstractmethod
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from tagloom.errors import TagloomError
from tagloom.neural.checkpoints import DINOV2, SIGLIP
from tagloom.neural.network import Network

TOKENS = 136


class Embedding(NamedTuple):
    """What a backbone sees in one image."""

    vector: np.ndarray  # (2, width): the model's own summary, and the mean patch token
    patches: np.ndarray  # (rows, columns, width)


class Backbone(ABC):
    """Turns an RGB image into vectors."""

    networks: tuple[Network, ...]

    @abstractmethod
    def embed(self, rgb: np.ndarray) -> Embedding:
        """Describe a uint8 image of shape (height, width, 3)."""

    @abstractmethod
    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Summarise (n, width) patch tokens over each row of boolean (regions, n) masks."""


class Dinov2(Backbone):
    """DINOv2-small on the whole image, on a grid of about `tokens` patches that follows its shape."""

    def __init__(self, int8: bool, tokens: int) -> None:
        self._tokens, self._count = Network("dinov2_tokens", DINOV2, int8), tokens
        self.networks = (self._tokens,)

    def embed(self, rgb: np.ndarray) -> Embedding:
        aspect = np.clip(rgb.shape[1] / rgb.shape[0], 1 / 4, 4)
        rows, columns = (round(np.sqrt(self._count * a)) for a in (1 / aspect, aspect))
        tokens = self._tokens(pixels=_cut(rgb, rows, columns, 14))[0]
        vector = np.stack([tokens[0], tokens[1:].mean(axis=0)])
        return Embedding(vector, tokens[1:].reshape(rows, columns, -1))

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return (masks / masks.sum(axis=1, keepdims=True)).astype(np.float32) @ tokens


class Siglip(Backbone):
    """SigLIP base. Its summaries, of the image and of regions, can be compared with text."""

    def __init__(self, int8: bool) -> None:
        self._tokens = Network("siglip_tokens", SIGLIP, int8)
        self._pool = Network("siglip_pool", SIGLIP, int8=False)
        self.networks = (self._tokens, self._pool)

    def embed(self, rgb: np.ndarray) -> Embedding:
        tokens = self._tokens(pixels=_cut(rgb, 14, 14, 16))[0]
        summary = self.pool(tokens, np.ones((1, len(tokens)), bool))[0]
        return Embedding(np.stack([summary, tokens.mean(axis=0)]), tokens.reshape(14, 14, -1))

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._pool(tokens=tokens, masks=masks)


@cache
def load_backbone(name: str = "fast", int8: bool = True, tokens: int = TOKENS) -> Backbone:
    """Return the backbone `fast` or `accurate`. Weights are fetched when it first runs.

    `fast` sees an image as about `tokens` patches; `accurate` always sees 196.
    """
    if name not in ("fast", "accurate"):
        raise TagloomError(f"The backbone must be 'fast' or 'accurate', not {name!r}.")
    return Dinov2(int8, tokens) if name == "fast" else Siglip(int8)


def _cut(rgb: np.ndarray, rows: int, columns: int, size: int) -> np.ndarray:
    resized = Image.fromarray(rgb).resize((columns * size, rows * size), Image.Resampling.BICUBIC)
    patches = np.asarray(resized).reshape(rows, size, columns, size, 3).transpose(0, 2, 4, 1, 3)
    return patches.reshape(rows, columns, -1)
