"""A network on onnxruntime, built from its checkpoint once and kept in the user's cache."""

import threading
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime

from tagloom.digests import digest, source_digest
from tagloom.files import replacing, user_cache
from tagloom.neural.checkpoints import Checkpoint
from tagloom.neural.devices import CPU, open_session


class Network:
    """Runs on one thread; call it from several to use more cores. `precision` is int8, float16 or float32.

    The int8 ranges are computed from the input, so in a batch one image would affect the others' results.
    """

    def __init__(self, name: str, checkpoint: Checkpoint, precision: str, device: str = CPU) -> None:
        self.name, self.checkpoint, self.precision, self.device = name, checkpoint, precision, device
        self._opening = threading.Lock()

    def prepare(self) -> Path:
        """Download the weights and build the graph, unless that has been done."""
        return self._path

    @cached_property
    def _path(self) -> Path:
        int8_saturates()
        name = f"{self.name}-{self.precision}-{self.checkpoint.revision[:8]}"
        return _built(
            name, lambda architectures: architectures.build(self.name, self.checkpoint, self.precision)
        )

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """Return the network's output."""
        with self._opening:
            session = self._session
        return session.run(None, inputs)[0]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(
            self.prepare(), self.device, unsigned=self.precision == "int8" and int8_saturates()
        )


@cache
def int8_saturates() -> bool:
    """Whether the fast int8 kernel overflows on this CPU, as it does on x86 without VNNI."""
    probe = open_session(_built("probe", lambda architectures: architectures.int8_probe()))
    return not np.allclose(probe.run(None, {"x": np.ones((16, 64), np.float32)})[0], 64, rtol=1e-3)


def _built(name: str, build: Callable[[ModuleType], bytes]) -> Path:
    """Return a graph's file in the cache. Its name holds checksums of the builder's code and of the file.

    The builder is imported only if the file is missing or damaged.
    """
    builder = ("graph.py", "architectures.py", "weights.py", "sizes.py")
    sources = [source_digest(Path(__file__).with_name(file)) for file in builder]
    name = f"{name}-{digest(sources)[:8]}"
    for path in user_cache().glob(f"{name}-*.onnx"):
        if path.stem.endswith(f"{zlib.crc32(path.read_bytes()):08x}"):
            return path
    from tagloom.neural import architectures

    graph = build(architectures)
    with replacing(path := user_cache() / f"{name}-{zlib.crc32(graph):08x}.onnx") as temporary:
        temporary.write_bytes(graph)
    return path
