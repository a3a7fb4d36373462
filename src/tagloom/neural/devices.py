"""Opening a graph on the CPU, or on another of onnxruntime's providers."""

from pathlib import Path

import onnxruntime

from tagloom.errors import TagloomError

CPU = "cpu"
ALIASES = {"gpu": "cuda", "directml": "dml"}


def provider_of(device: str) -> tuple[str, dict[str, str]]:
    """Return the provider for a name such as `cuda` or `cuda:1`, and its options."""
    name, _, number = device.lower().removesuffix("executionprovider").partition(":")
    known = {
        own.lower().removesuffix("executionprovider"): own for own in onnxruntime.get_available_providers()
    }
    known.pop("azure", None)  # it calls services, and runs nothing
    if (provider := known.get(name := ALIASES.get(name, name))) is None:
        advice = " For NVIDIA, replace the package onnxruntime with onnxruntime-gpu[cuda,cudnn]." * (
            name == "cuda"
        )
        raise TagloomError(
            f"The installed onnxruntime has no device {device!r}, only: {', '.join(known)}.{advice}"
        )
    return provider, {"device_id": number} if number else {}


def open_session(
    path: Path | bytes, device: str = CPU, unsigned: bool = False
) -> onnxruntime.InferenceSession:
    """With `unsigned`, x86 uses a slower int8 kernel that gives the exact sums on any CPU."""
    onnxruntime.disable_telemetry_events()
    provider, settings = provider_of(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Freed buffers are then used again at once, while they are still in the CPU's cache.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    if provider in ("CUDAExecutionProvider", "TensorrtExecutionProvider"):
        onnxruntime.preload_dlls()  # finds the libraries that pip has installed
    session = onnxruntime.InferenceSession(path, options, [(provider, settings)])
    if provider not in session.get_providers():  # onnxruntime goes on without it
        raise TagloomError(f"The device {device} did not start. Check its driver, or set device=cpu.")
    session.disable_fallback()
    return session
