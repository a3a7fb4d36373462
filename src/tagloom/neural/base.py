"""The one interface of all backbones."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagloom.errors import TagloomError
from tagloom.learn.normalise import unit

AGREEMENT = 0.99  # the least cosine between a device's result and the CPU's


class Embedding(NamedTuple):
    """The output of a backbone for one image.

    Attributes
    ----------
    vector : ndarray of shape (2, n_features), dtype float32
        The model's own summary of the image, and the mean patch token.
    patches : ndarray of shape (rows, columns, n_features), dtype float32
        The patch tokens. A model that has none gives its summary, as one patch.
    """

    vector: np.ndarray
    patches: np.ndarray


class Backbone(ABC):
    """A pretrained network that turns an image into vectors. Create one with `load_backbone`.

    Attributes
    ----------
    has_patches : bool
        Whether it describes the parts of an image, as regions and masks need.
    reads_text : bool
        Whether its vectors can be compared with words.
    weights : dict of str to str
        The `repository` and the `revision` of its weights.
    side : int
        The longer side, in pixels, beyond which an image gains it nothing.
    """

    has_patches, reads_text = True, False
    weights: dict[str, str]
    side: int
    _most_at_once: int | None = 1
    _unchecked_against: Backbone | None = None  # the same on the CPU, until a device has agreed with it

    def prepare(self) -> None:
        """Fetch the weights and build the graphs now, and not at the first image."""
        if self._unchecked_against:
            self._unchecked_against.prepare()

    def embed(self, rgb: np.ndarray) -> Embedding:
        """Compute the summary vectors and the patch tokens of an image.

        Parameters
        ----------
        rgb : ndarray of shape (height, width, 3), dtype uint8
            The sRGB image. It is resized to the model's input, without cropping.

        Returns
        -------
        embedding : Embedding
            A named tuple of `vector`, of shape (2, n_features), and `patches`, of shape (rows, columns,
            n_features). There are 384 features for "fast" and 768 for "accurate".
        """
        return self.embed_all([rgb])[0]

    def embed_all(self, images: Sequence[np.ndarray]) -> list[Embedding]:
        """Embed several images. A device is given those of one shape as a batch.

        Parameters
        ----------
        images : sequence of ndarray
            Each as for `embed`.

        Returns
        -------
        embeddings : list of Embedding
            One for each image, in order.
        """
        inputs, alike = list(map(self._input, images)), defaultdict(list)
        for number, own in enumerate(inputs):
            alike[own.shape, number // (self._most_at_once or len(inputs))].append(number)
        found: dict[int, Embedding] = {}
        for numbers in alike.values():
            found |= zip(numbers, self._run(np.stack([inputs[number] for number in numbers])), strict=True)
        if found and (cpu := self._unchecked_against):
            cosine = np.sum(unit(found[0].vector) * unit(cpu.embed(images[0]).vector), axis=1).min()
            if not cosine >= AGREEMENT:
                raise TagloomError(
                    f"The device does not agree with the CPU: the cosine of their results is {cosine:.3f}. "
                    "Set int8=false for full precision, or device=cpu."
                )
            self._unchecked_against = None
        if not all(np.isfinite(own.vector).all() for own in found.values()):
            raise TagloomError("The backbone gave values that are not finite. On a device, set int8=false.")
        return [found[number] for number in range(len(inputs))]

    def pool(self, tokens: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Pool patch tokens into one vector for each region: by SigLIP's attention, or else as their mean.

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
        return (masks / masks.sum(axis=1, keepdims=True)).astype(np.float32) @ tokens

    @abstractmethod
    def _input(self, rgb: np.ndarray) -> np.ndarray:
        """Return what the network is given for one image."""

    @abstractmethod
    def _run(self, inputs: np.ndarray) -> list[Embedding]:
        """Run the network on a stack of inputs."""
