"""What makes tagloom's own processes start and end sooner. The library never calls it."""

import atexit
import gc
import threading


def collect_seldom() -> None:
    """Imports and plans make many objects and little garbage, and at exit none need be looked for."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def cancel_timers() -> None:
    """Snakemake leaves a timer behind each round of jobs, and the exit would wait a second for the last."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
