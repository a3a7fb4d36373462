"""A progress bar on a terminal, and an occasional line anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows what is being done and the share that is finished."""
    console, last = Console(file=sys.stderr, markup=False), time.monotonic()
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), "{task.description}"
    options = {"redirect_stdout": False, "redirect_stderr": False, "transient": True}
    with Progress(*columns, console=console, disable=not console.is_terminal, **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task("starting", total=1)

        def show(doing: str, share: float) -> None:
            nonlocal last
            bar.update(task, description=doing, completed=share)
            if not console.is_terminal and time.monotonic() - last > SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                console.print(f"{share:4.0%} {doing}", highlight=False)

        yield show
