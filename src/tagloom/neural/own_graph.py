"""The user's own ONNX model, with the few lines beside it that describe its input."""

from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, BeforeValidator, Field

from tagloom.config.loading import validated
from tagloom.config.yaml_text import parse_yaml
from tagloom.digests import digest
from tagloom.errors import TagloomError, suggest
from tagloom.neural.base import Backbone, Embedding
from tagloom.neural.devices import CPU, open_session
from tagloom.neural.registry import hash_of

EXAMPLE = "size: 224\nmean: [0.485, 0.456, 0.406]\nstd: [0.229, 0.224, 0.225]"
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
MOST_PATCHES = 1024
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=16, le=2048)]


def _times(count: int) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, list) else [value] * count)


class Description(BaseModel, extra="forbid", allow_inf_nan=False):
    """The model is given (values from 0 to 1 − mean) / std, or bytes if it takes those."""

    size: Annotated[tuple[Side, Side], _times(2)]  # height and width
    mean: Annotated[tuple[Share, Share, Share], _times(3)]
    std: Annotated[
        tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(min_length=3, max_length=3), _times(3)
    ]
    channels: Literal["rgb", "bgr"] = "rgb"
    resample: Literal["bicubic", "bilinear"] = "bicubic"
    vector: str | None = None  # the names of outputs
    patches: str | None = None


class OwnGraph(Backbone):
    """Its summary is the first output with one vector an image, and its patches the first map or list of tokens."""

    def __init__(self, file: Path, device: str) -> None:
        if not file.is_file():
            raise TagloomError(f"The backbone {file.name} is not in {file.parent}, nor in TAGLOOM_MODELS.")
        if not (beside := file.with_suffix(".yaml")).is_file():
            raise TagloomError(
                f"Describe the input of {file.name} in {beside}. For ImageNet models:\n{EXAMPLE}"
            )
        if not isinstance(lines := parse_yaml(beside.read_bytes(), str(beside)), dict):
            raise TagloomError(f"{beside} must hold lines such as:\n{EXAMPLE}")
        if missing := [key for key in ("size", "mean", "std") if key not in lines]:
            raise TagloomError(f"{beside} does not give the `{missing[0]}`. For ImageNet models:\n{EXAMPLE}")
        self._file, self._device, self._about = file, device, validated(Description, lines, beside.name)
        # Exporters keep large weights beside the graph, in FILE.onnx.data or FILE.onnx_data.
        parts = [file, *filter(Path.is_file, (file.with_name(f"{file.name}{c}data") for c in "._"))]
        self.weights = {
            "repository": file.name,
            "revision": digest([*map(hash_of, parts)], self._about.model_dump()),
        }
        self.side = max(self._about.size) * 12 // 7

    @cached_property
    def has_patches(self) -> bool:  # type: ignore[override]
        """Whether the model gives a map or tokens."""
        on_cpu = self._unchecked_against or self
        return on_cpu.embed(np.zeros((16, 16, 3), np.uint8)).patches[..., 0].size > 1

    def prepare(self) -> None:
        """Try the model, so that a mistake shows before any job."""
        self.has_patches  # noqa: B018

    @cached_property
    def _session(self) -> Any:
        try:
            session = open_session(self._file, self._device)
        except TagloomError:
            raise
        except Exception as error:  # onnxruntime's errors have no common class
            raise TagloomError(f"{self._file} is not a usable ONNX model: {error}") from error
        given, names = session.get_inputs(), [output.name for output in session.get_outputs()]
        if len(given) != 1 or len(shape := given[0].shape) != 4 or given[0].type not in TYPES:
            found = ", ".join(f"{own.name} {own.shape}" for own in given)
            raise TagloomError(f"{self._file} must take one batch of colour images, but takes: {found}.")
        for name in {self._about.vector, self._about.patches} - {None, *names}:
            raise TagloomError(f"{self._file} has no output {name!r}. {suggest(str(name), names)}")
        self._channels_last = shape[3] == 3
        sides = shape[1:3] if self._channels_last else shape[2:]
        if any(
            isinstance(own, int) and own != told for own, told in zip(sides, self._about.size, strict=True)
        ):
            raise TagloomError(
                f"{self._file} takes images of {sides}, but its description has another `size`."
            )
        self._fixed_batch = shape[0] if isinstance(shape[0], int) else None
        self._most_at_once = self._fixed_batch or (1 if self._device == CPU else None)
        return session

    def _input(self, rgb: np.ndarray) -> np.ndarray:
        about, kind = self._about, TYPES[self._session.get_inputs()[0].type]
        image = Image.fromarray(rgb).resize(about.size[::-1], Image.Resampling[about.resample.upper()])
        values = np.asarray(image)[..., :: 1 if about.channels == "rgb" else -1]
        if kind is not np.uint8:
            values = (values / np.float32(255) - np.array(about.mean, np.float32)) / np.array(
                about.std, np.float32
            )
        return (values if self._channels_last else values.transpose(2, 0, 1)).astype(kind)

    def _run(self, inputs: np.ndarray) -> list[Embedding]:
        session, about = self._session, self._about
        filled = np.resize(inputs, (self._fixed_batch or len(inputs), *inputs.shape[1:]))
        try:
            results = session.run(None, {session.get_inputs()[0].name: filled})
        except Exception as error:
            raise TagloomError(f"{self._file} failed on images of {about.size}: {error}") from error
        outputs = dict(zip((output.name for output in session.get_outputs()), results, strict=True))
        flat = [name for name, own in outputs.items() if own[0].size == max(own[0].shape, default=0)]
        vector = about.vector or next(iter(flat), None)
        patches = about.patches or next(
            (k for k, own in outputs.items() if k not in flat and own.ndim in (3, 4)), None
        )
        if not (vector or patches):
            raise TagloomError(f"{self._file} gives no vector, map or tokens for an image.")
        return [
            self._embedding(
                *(outputs[name][row].astype(np.float32) if name else None for name in (vector, patches))
            )
            for row in range(len(inputs))
        ]

    def _embedding(self, vector: Any, patches: Any) -> Embedding:
        if patches is None:
            patches = vector.reshape(1, 1, -1)
        elif patches.ndim == 3:
            patches = patches if self._channels_last else patches.transpose(1, 2, 0)
        else:  # tokens, of which any beyond the largest grid come first and begin with the class token
            height, width = self._about.size
            rows = isqrt(len(patches) * height // width)
            count = rows * (rows * width // height)
            vector = patches[0] if vector is None and count < len(patches) else vector
            patches = patches[-count:].reshape(rows, -1, patches.shape[1])
        if patches[..., 0].size > MOST_PATCHES:
            raise TagloomError(
                f"{self._file} gives over {MOST_PATCHES:,} patches. Name a coarser output as `patches`."
            )
        mean = patches.mean(axis=(0, 1))
        vector = mean if vector is None else vector.ravel()
        width = max(len(vector), len(mean))  # the shorter is filled up with zeros

        def filled(values: np.ndarray) -> np.ndarray:
            return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, width - values.shape[-1])])

        return Embedding(np.stack([filled(vector), filled(mean)]), filled(patches))
