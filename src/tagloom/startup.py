"""What makes tagloom's own processes start and end sooner. The library never calls it."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports and plans make many objects and little garbage, and at exit none need be looked for."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
