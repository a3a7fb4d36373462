"""An output folder while the app has it open: its latest results, and the work that keeps them current."""

import json
import os
import shutil
import sqlite3
import threading
import time
import traceback
from contextlib import closing, suppress
from itertools import count
from math import log
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from joblib.externals.loky import ProcessPoolExecutor

from tagloom.app.background import LEARNER, Task, Tasks, serve_app
from tagloom.app.fitted import Fitted, Relearned, published
from tagloom.app.progress import Progress, Reading
from tagloom.app.results import Results
from tagloom.app.tagging import Tagging
from tagloom.config.saved import settings_of
from tagloom.config.schema import Config
from tagloom.errors import TagloomError
from tagloom.files import write_text
from tagloom.pipeline.awaited import AWAITED, older_note
from tagloom.pipeline.folders import CACHE, PUBLISHED, SETTINGS, STATE, THUMBNAILS
from tagloom.record.store import FILE, PATIENCE, open_record

RUN = "run"  # the title of the tasks that run the workflow
TICK, PAUSE = 0.1, 1.0  # seconds between looks at the folder, and from the latest answer to a new fit
GROWTH = 1.6  # while photos are read, the method is fitted again whenever there are so many times as many
IDLE = 60  # seconds after which the learner's process ends, and frees its memory


class Folder:
    """Whenever the record or the features have changed, the first method is fitted again in another process."""

    def __init__(self, config: Config, cores: int) -> None:
        self.config, self.out, self._cores = config, config.out, cores
        self.thumbnails = config.out / (config.cache or CACHE) / THUMBNAILS
        self._scratch, self._lock = self.out / STATE / "app", FileLock(self.out / STATE / "app.lock")
        self.tasks, self._progress = Tasks(self._scratch), Progress(self.out)
        self.reading, self.unread, self.problem = Reading(), 0, ""
        self.wants_reading = False  # a word has come or gone, which may call for another backbone
        self._settings_given = 0.0  # when

        self._results: tuple[Results | None, Results | None] = None, None
        self._tagging: tuple[object, Tagging | None] = None, None
        self._numbers, self._fits = count(), 0
        self._learned: object = None  # the state of the folder that the results are for
        self._opened, self._closing = threading.Event(), threading.Event()
        self._asking, self._building = threading.Lock(), threading.Lock()

    def __enter__(self) -> Self:
        try:
            (self.out / STATE).mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
        except Timeout:
            raise TagloomError(
                f"{self.out} is already open in the app. Use the address that it printed."
            ) from None
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        with open_record(self.out):
            self._record = sqlite3.connect(self.out / FILE, PATIENCE, check_same_thread=False)
        self._learner, self.reading = self._new_learner(), self._progress.reading()
        for work in (self._keep_current, self._follow_reading):
            threading.Thread(target=work, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.tasks.stop()
        self._learner.shutdown(kill_workers=True)
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.release()

    def tagging(self) -> Tagging | None:
        """Return the tags as they are now, or None if no photo has been read yet."""
        self._opened.wait()
        with self._building:
            state = self._changes(), *(results := self._results)
            if results[0] and state != self._tagging[0]:
                with open_record(self.out) as record:
                    self._tagging = state, Tagging(results[0], results[1], record)
            return self._tagging[1]

    @property
    def latest(self) -> Tagging | None:
        """The same without a wait. It may lack the last few answers."""
        return self._tagging[1] or self.tagging()

    @property
    def version(self) -> str:
        """A text that changes whenever a page might."""
        done = sum(task.done for task in self.tasks.all)
        return f"{self._changes()} {self._fits} {self.is_learning} {len(self.tasks.all)} {done}"

    @property
    def is_learning(self) -> bool:
        """Whether there is something that the results have not yet been fitted on."""
        return self._state() != self._learned and bool(self._results[0] or self.reading.read)

    @property
    def last_run(self) -> Task | None:
        """The latest run that the app has started."""
        return next((task for task in reversed(self.tasks.all) if task.title == RUN), None)

    def is_behind(self) -> bool:
        """Whether the folder's files lack something that was taught or labelled, or that a run set out to do."""
        if not ((self.out / AWAITED).is_file() and (self.out / SETTINGS).is_file()):
            return True
        return (
            bool(older_note(self.out))
            or (self.out / SETTINGS).stat().st_mtime < self._labels_changed() <= time.time()
        )

    def update_command(self) -> list[str]:
        """Return the arguments that repeat the folder's last run."""
        return ["update", f"--in={self.out}", f"--cores={self._cores}"]

    def run(self, with_new_settings: bool = False) -> None:
        """Start the workflow, in the place of any run of the app's. New settings stay new until a run is planned."""
        if self.last_run:
            self.last_run.stop()
        self._settings_given = time.time() if with_new_settings else self._settings_given
        if not published(self.out):  # a run fills an emptied cache only if it has results to make
            for marker in (self.out / PUBLISHED / "methods" / self.config.methods[0]).glob("*.npz"):
                marker.unlink(missing_ok=True)
        if self.reading.planned >= self._settings_given:
            self.tasks.add(RUN, self.update_command())
            return
        write_text(
            file := self._scratch / "settings.json",
            json.dumps(settings_of(self.config), default=str, ensure_ascii=False),
        )
        self.tasks.add(RUN, ["run", f"--config={file}", f"--cores={self._cores}"])

    def _labels_changed(self) -> float:
        """Return when the label file was last saved, or 0 if there is none."""
        with suppress(OSError):
            return self.config.labels.stat().st_mtime if isinstance(self.config.labels, Path) else 0
        return 0

    def _changes(self) -> int:
        """Return a number that changes with every commit to the record, by any process."""
        with self._asking, closing(self._record.execute("PRAGMA data_version")) as rows:
            return rows.fetchone()[0]

    def _keep_current(self) -> None:
        state, since = self._state(), time.monotonic()
        try:
            if self._show_published() and not self.is_behind():
                self._learned = state
        finally:
            self._opened.set()
        while not self._closing.wait(TICK):
            try:
                if state != (state := self._state()):
                    since = time.monotonic()
                if not self.is_learning or (self._results[0] and time.monotonic() - since < PAUSE):
                    continue
                self._refresh()
                self.problem = ""
            except Exception as error:
                if not (self._closing.is_set() or isinstance(error, TagloomError | OSError)):
                    traceback.print_exc()
                self.problem = str(error)
            self._learned = state

    def _follow_reading(self) -> None:
        while not self._closing.wait(2 * TICK):
            self.reading = self._progress.reading()

    def _state(self) -> tuple[object, ...]:
        """Sum up all that a fit depends on."""
        reading = self.reading
        read = None if reading.read == reading.total else int(log(reading.read + 1, GROWTH))
        reports = sorted((self.out / PUBLISHED).glob("report/*.npz"))
        return self._changes(), self._labels_changed(), reading.folders, read, reports

    def _refresh(self) -> None:
        """Take a run's own results if they lack nothing, and otherwise fit."""
        if not self.is_behind() and self._show_published():
            return
        scratch, wanted = self._scratch / f"fit-{next(self._numbers)}", self.wants_reading
        try:
            found: Relearned = self._learner.submit(_relearn, self.out, scratch, self._cores).result()
        except RuntimeError:  # a process that was killed leaves its pool unusable
            self._learner = self._new_learner()
            raise
        self.unread = found.unread
        if wanted:
            self.wants_reading, running = False, self.last_run and not self.last_run.done
            if found.unread and not (running and self.reading.folders.issuperset(found.features)):
                self.run()
        if found.fitted:
            self._show(found.fitted, found.unread)

    def _show_published(self) -> bool:
        with suppress(TagloomError, OSError, KeyError):  # a run may be replacing them
            if fitted := published(self.out):
                self._show(fitted, unread=0)
                return True
        return False

    def _show(self, fitted: Fitted, unread: int) -> None:
        """Results for a part of the photos do not push out those for more of them."""
        results, main = Results(fitted), self._results[0]
        if unread and main and len(main.paths) > len(results.paths):
            other_backbone = main.index.backbone != results.index.backbone
            shown = (main, results) if other_backbone else (results, None)
        else:
            shown = results, None
        before, self._results, self.unread, self._fits = self._results, shown, unread, self._fits + 1
        in_use = {own.index.folder for own in (*before, *shown) if own}  # a page may still be reading the old
        for folder in set(self._scratch.glob("fit-*")) - in_use:
            shutil.rmtree(folder, ignore_errors=True)

    def _new_learner(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, timeout=IDLE, initializer=serve_app, initargs=(os.getpid(), LEARNER))


def _relearn(out: Path, scratch: Path, cores: int) -> Relearned:
    """Only the learner's process needs to import what fits."""
    from tagloom.app.relearning import relearn

    return relearn(out, scratch, cores)
