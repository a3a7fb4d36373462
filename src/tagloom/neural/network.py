"""A network on onnxruntime, built from its checkpoint once and kept in the user's cache."""

import threading
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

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
        form, suffix = ("split", ".npz") if self._split else (self.precision, ".onnx")
        name = f"{self.name}-{form}-{self.checkpoint.revision[:8]}"
        return _built(
            name, lambda architectures: architectures.build(self.name, self.checkpoint, form), suffix
        )

    @cached_property
    def _split(self) -> bool:
        """Whether our own kernel is the faster. A few words are not worth the time that it takes to load."""
        suits = self.name != "siglip_text" and not self.checkpoint.config.get("use_swiglu_ffn")
        return self.precision == "int8" and int8_saturates() and suits and has_avx2()

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """Return the network's output."""
        with self._opening:
            session = self._session
        return session.run(None, inputs)[0]

    @cached_property
    def _session(self) -> Any:
        if self._split:
            from tagloom.neural.avx2.session import SplitSession

            return SplitSession(self.prepare())
        return open_session(
            self.prepare(), self.device, unsigned=self.precision == "int8" and int8_saturates()
        )


@cache
def int8_saturates() -> bool:
    """Whether the fast int8 kernel overflows on this CPU, as it does on x86 without VNNI."""
    probe = open_session(_built("probe", lambda architectures: architectures.int8_probe()))
    return not np.allclose(probe.run(None, {"x": np.ones((16, 64), np.float32)})[0], 64, rtol=1e-3)


@cache
def has_avx2() -> bool:
    """Whether numba compiles for AVX2. It can be told to compile for any CPU."""
    from numba.core import codegen, config

    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx2" in features.split(",") and not config.DISABLE_JIT


def _built(name: str, build: Callable[[ModuleType], bytes], suffix: str = ".onnx") -> Path:
    """Return a graph's file in the cache. Its name holds checksums of the builder's code and of the file.

    The builder is imported only if the file is missing or damaged.
    """
    builder = (
        "graph.py",
        "architectures.py",
        "weights.py",
        "sizes.py",
        "avx2/building.py",
        "avx2/maps.py",
        "avx2/tiles.py",
    )
    sources = [source_digest(Path(__file__).parent / file) for file in builder]
    name = f"{name}-{digest(sources)[:8]}"
    for path in user_cache().glob(f"{name}-*{suffix}"):
        if path.stem.endswith(f"{zlib.crc32(path.read_bytes()):08x}"):
            return path
    from tagloom.neural import architectures

    graph = build(architectures)
    with replacing(path := user_cache() / f"{name}-{zlib.crc32(graph):08x}{suffix}") as temporary:
        temporary.write_bytes(graph)
    return path
