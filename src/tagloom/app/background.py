"""The app's other processes. They give way to the app itself, and end with it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tagloom.pipeline.workers import end_with

LEARNER, COMMAND = 4, 7  # how far each gives way, as `nice` counts it


def serve_app(parent: int, niceness: int) -> None:
    """Make this process one of the app's."""
    end_with(parent)
    with suppress(psutil.Error):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else niceness)


class Task:
    """Some `tagloom` commands, to be run in turn until one fails."""

    def __init__(self, title: str, commands: Sequence[Sequence[str]], log: Path) -> None:
        self.title, self._commands, self._log = title, commands, log
        self.name, self.added = log.stem, time.time()
        self.done, self.failed, self.output = False, False, ""
        self._process: subprocess.Popen | None = None
        self._stopped, self._starting = False, threading.Lock()

    @property
    def messages(self) -> list[str]:
        """What the latest command has written to standard error."""
        with suppress(OSError):
            return self._log.read_text(encoding="utf-8", errors="replace").splitlines()
        return []

    @property
    def error(self) -> str:
        """Why it failed, or ""."""
        if not self.failed or self._stopped:
            return ""
        return (
            "\n".join(self.messages[-30:]).rpartition("Error: ")[2]
            or "It was stopped. Start it again to go on."
        )

    def run(self) -> None:
        """Run the commands, and keep what the last has printed."""
        try:
            self.failed = not all(map(self._run, self._commands))
        except OSError:
            self.failed = True
        self.done = True

    def stop(self) -> None:
        """End it at once. A run keeps all that it has finished."""
        with self._starting:
            self._stopped = True
            if self._process:
                self._process.kill()

    def _run(self, command: Sequence[str]) -> bool:
        with self._starting, self._log.open("wb") as log:
            if self._stopped:
                return False
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tagloom.cli.child", str(os.getpid()), *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            )
        self.output = self._process.communicate()[0].decode(errors="replace")
        return not self._process.returncode


class Tasks:
    """Runs one task at a time, since each takes the output folder's lock."""

    def __init__(self, logs: Path) -> None:
        self._logs, self._queue = logs, ThreadPoolExecutor(1)
        self.all: list[Task] = []

    def add(self, title: str, *commands: Sequence[str]) -> Task:
        """Start a task when the earlier ones have ended."""
        self.all.append(task := Task(title, commands, self._logs / f"task-{len(self.all)}.log"))
        self._queue.submit(task.run)
        return task

    @property
    def current(self) -> Task | None:
        """The task that is running."""
        return next((task for task in self.all if not task.done), None)

    def stop(self) -> None:
        """End them all."""
        for task in reversed(self.all):
            task.stop()
        self._queue.shutdown()
