"""A network on onnxruntime, built from its checkpoint once and kept in the user's cache."""

import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime

from tagloom.digests import digest, source_digest
from tagloom.files import replacing, user_cache
from tagloom.neural.checkpoints import WEIGHTS, Checkpoint


class Network:
    """Runs one input at a time on one thread; call it from several threads to use more cores.

    The int8 ranges are computed from the input, so in a batch one image would affect the others'
    results.
    """

    def __init__(self, name: str, checkpoint: Checkpoint, int8: bool) -> None:
        self.name, self.checkpoint, self.int8 = name, checkpoint, int8

    def prepare(self) -> Path:
        """Download the weights and build the graph, unless that has been done."""
        return self._path

    @cached_property
    def _path(self) -> Path:
        int8_saturates()
        name = f"{self.name}-{'int8' if self.int8 else 'float32'}-{self.checkpoint.revision[:8]}"
        return _built(name, lambda a: a.build(self.name, self.checkpoint.fetch(WEIGHTS), self.int8))

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """Return the network's output."""
        return self._session.run(None, inputs)[0]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return _open(self.prepare(), unsigned=self.int8 and int8_saturates())


@cache
def int8_saturates() -> bool:
    """Whether the fast int8 kernel overflows on this CPU, as it does on x86 without VNNI."""
    probe = _open(_built("probe", lambda architectures: architectures.int8_probe()), unsigned=False)
    return not np.allclose(probe.run(None, {"x": np.ones((16, 64), np.float32)})[0], 64, rtol=1e-3)


def _open(path: Path, unsigned: bool) -> onnxruntime.InferenceSession:
    """With `unsigned`, x86 uses a slower int8 kernel that gives the exact sums on any CPU."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Freed buffers are then used again at once, while they are still in the CPU's cache.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _built(name: str, build: Callable[[ModuleType], bytes]) -> Path:
    """Return a graph's file in the cache. Its name holds checksums of the builder's code and of the file.

    The builder is imported only if the file is missing or damaged.
    """
    sources = [source_digest(Path(__file__).with_name(file)) for file in ("graph.py", "architectures.py")]
    name = f"{name}-{digest(sources)[:8]}"
    for path in user_cache().glob(f"{name}-*.onnx"):
        if path.stem.endswith(f"{zlib.crc32(path.read_bytes()):08x}"):
            return path
    from tagloom.neural import architectures

    graph = build(architectures)
    with replacing(path := user_cache() / f"{name}-{zlib.crc32(graph):08x}.onnx") as temporary:
        temporary.write_bytes(graph)
    return path
