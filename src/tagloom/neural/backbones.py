"""The pretrained vision transformers, behind one interface."""

from abc import ABC, abstractmethod
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from tagloom.neural.checkpoints import DINOV2, Checkpoint, checkpoint_of
from tagloom.neural.network import Network

TOKENS = 256


class Embedding(NamedTuple):
    """The output of a backbone for one image.

    Attributes
    ----------
    vector : ndarray of shape (2, n_features), dtype float32
        The model's own summary of the image, and the mean patch token.
    patches : ndarray of shape (rows, columns, n_features), dtype float32
        The patch tokens.
    """

    vector: np.ndarray  # (2, width): the model's own summary, and the mean patch token
    patches: np.ndarray  # (rows, columns, width)


class Backbone(ABC):
    """A pretrained vision transformer that turns an image into vectors.

    Create one with `load_backbone`.

    Attributes
    ----------
    networks : tuple of Network
        The ONNX networks that it runs.
    """

    networks: tuple[Network, ...]

    @abstractmethod
    def embed(self, rgb: np.ndarray) -> Embedding:
        """Compute the summary vectors and the patch tokens of an image.

        Parameters
        ----------
        rgb : ndarray of shape (height, width, 3), dtype uint8
            The sRGB image. It is resized to the model's grid of patches, without cropping.

        Returns
        -------
        embedding : Embedding
            A named tuple of `vector`, of shape (2, n_features), and `patches`, of shape (rows, columns,
            n_features). There are 384 features for "fast" and 768 for "accurate".
        """

    @abstractmethod
    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Pool patch tokens into one vector for each region.

        "fast" takes the mean of the tokens, and "accurate" applies SigLIP's attention pooling.

        Parameters
        ----------
        tokens : ndarray of shape (n_patches, n_features), dtype float32
            The `patches` of an embedding, with the grid flattened.
        masks : ndarray of bool of shape (n_regions, n_patches)
            The patches of each region. Every region needs at least one.

        Returns
        -------
        vectors : ndarray of shape (n_regions, n_features), dtype float32
            The vector of each region.
        """


class Dinov2(Backbone):
    """DINOv2-small, on a grid of patches that follows the image's aspect ratio up to 4:1.

    Parameters
    ----------
    int8 : bool
        Whether to run the transformer with int8 weights instead of float32.
    tokens : int
        The approximate number of patches.
    """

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
    """SigLIP base, whose summaries of images and regions can be compared with text embeddings.

    Parameters
    ----------
    checkpoint : Checkpoint
        The weights of SigLIP or of SigLIP 2.
    int8 : bool
        Whether to run the transformer with int8 weights instead of float32.
    """

    def __init__(self, checkpoint: Checkpoint, int8: bool) -> None:
        self._tokens = Network("siglip_tokens", checkpoint, int8)
        self._pool = Network("siglip_pool", checkpoint, int8=False)
        self.networks = (self._tokens, self._pool)

    def embed(self, rgb: np.ndarray) -> Embedding:
        tokens = self._tokens(pixels=_cut(rgb, 14, 14, 16))[0]
        summary = self.pool(tokens, np.ones((1, len(tokens)), bool))[0]
        return Embedding(np.stack([summary, tokens.mean(axis=0)]), tokens.reshape(14, 14, -1))

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._pool(tokens=tokens, masks=masks)


@cache
def load_backbone(name: str = "fast", int8: bool = True, tokens: int = TOKENS) -> Backbone:
    """Get a pretrained vision transformer.

    The weights are downloaded when the backbone first runs. Repeating a call returns the same object.

    Parameters
    ----------
    name : {"fast", "accurate", "google/siglip-base-patch16-224"}, default="fast"
        "fast" is DINOv2-small, and "accurate" is SigLIP 2 base.
    int8 : bool, default=True
        Whether to run the transformer with int8 weights instead of float32.
    tokens : int, default=256
        The approximate number of patches into which "fast" divides an image. "accurate" always uses
        196.

    Returns
    -------
    backbone : Backbone
        An object with the methods `embed` and `pool`.

    Raises
    ------
    TagloomError
        If `name` is unknown.
    """
    checkpoint = checkpoint_of(name)
    return Dinov2(int8, tokens) if checkpoint is DINOV2 else Siglip(checkpoint, int8)


def _cut(rgb: np.ndarray, rows: int, columns: int, size: int) -> np.ndarray:
    resized = Image.fromarray(rgb).resize((columns * size, rows * size), Image.Resampling.BICUBIC)
    patches = np.asarray(resized).reshape(rows, size, columns, size, 3).transpose(0, 2, 4, 1, 3)
    return patches.reshape(rows, columns, -1)
