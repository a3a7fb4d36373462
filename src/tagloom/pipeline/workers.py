"""Jobs run in joblib's reusable worker processes, which import the libraries once and not for each job."""

import gc
import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor, get_reusable_executor

# A job can be given more threads only in libraries that are already loaded.
PRELOADED = ("tagloom.pipeline.job", "sklearn.base", "numba")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def workers(cores: int) -> ProcessPoolExecutor:
    """Return the pool. Its processes start when it is first given work."""
    warnings.filterwarnings("ignore", "A worker stopped")  # one that has grown large is replaced
    count = min(cores, cpu_count())
    return get_reusable_executor(
        count, timeout=600, initializer=_start, initargs=(os.getpid(),), env=ONE_THREAD
    )


@cache
def device_worker() -> ProcessPoolExecutor:
    """Return the one process that uses the GPU, since each that does holds some of its memory."""
    return ProcessPoolExecutor(1, timeout=5, initializer=_start, initargs=(os.getpid(),), env=ONE_THREAD)


def run_in_worker(cores: int, out: Path, output: str, threads: int, log: Path, gpu: bool = False) -> bool:
    """Run a job and wait for it. Return whether it succeeded."""
    try:
        return (
            (device_worker() if gpu else workers(cores))
            .submit(_run, out, Path(output), threads, log.absolute())
            .result()
        )
    except BrokenExecutor as error:
        cause = "interrupted" if "SIGINT" in str(error) else "killed, perhaps for want of memory"
        log.write_text(f"A job was {cause}. The same command goes on from here.")
        return False


def stop_workers() -> None:
    """End idle workers at once. Left to themselves they would spend a second on tidying their memory."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def end_with(parent: int) -> None:
    """Have this process end at Ctrl-C, and with another even if that is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _start(parent: int) -> None:
    end_with(parent)
    gc.disable()  # imports make many objects and no garbage
    for module in PRELOADED:
        import_module(module)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


def _run(out: Path, output: Path, threads: int, log: Path) -> bool:
    from tagloom.pipeline.job import run_job

    _send_output_to(log)
    try:
        return run_job(out, output, threads)
    finally:
        _send_output_to(Path(os.devnull))  # Windows cannot delete a log that is still open


def _send_output_to(file: Path) -> None:
    with file.open("w") as target:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(target.fileno(), stream.fileno())  # libraries in C write there too
