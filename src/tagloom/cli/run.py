"""`tagloom run` and `update`: plan, hand over to Snakemake, and sum up."""

import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, redirect_stderr
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from joblib import cpu_count

from tagloom.cli.progress import progress
from tagloom.cli.snakefile import add_targets, is_dry, planned
from tagloom.cli.summary import summary
from tagloom.config.loading import WORKFLOW, changed, load_config, parse_override
from tagloom.config.saved import saved_config
from tagloom.config.schema import Config
from tagloom.errors import AGAIN, TagloomError, counted
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.folders import STATE
from tagloom.pipeline.job import PROVISIONAL
from tagloom.pipeline.workers import workers
from tagloom.planning.jobs import Job, Plan
from tagloom.planning.launch import start

TRIES = 5


def run(
    file: Path | None,
    changes: Sequence[str],
    named: dict[str, Any],
    cores: int | None,
    slurm: bool,
    extra: list[str],
) -> None:
    """Run with the defaults, changed by a file, then by `--set`, and then by named options."""
    _run(
        load_config([file] if file else [], [*map(parse_override, changes), *named.items()]),
        cores,
        slurm,
        extra,
    )


def update(folder: Path, reviews: Sequence[Path], cores: int | None, slurm: bool, extra: list[str]) -> None:
    """Run with the settings of a folder's last run."""
    _run(changed(saved_config(folder), {"reviews": list(reviews)}), cores, slurm, extra)


def _run(config: Config, cores: int | None, slurm: bool, extra: list[str]) -> None:
    """With `extra` arguments, Snakemake's own output is shown, and their paths start where the user stands."""
    started, cores, dry = time.monotonic(), cores or cpu_count(), is_dry(extra)
    if slurm and not find_spec("snakemake_executor_plugin_slurm"):
        raise TagloomError("--slurm needs Linux and the package snakemake-executor-plugin-slurm.")
    extra = ["--profile", str(WORKFLOW / "profiles/slurm"), *extra] if slurm else extra
    prefix = config.out.relative_to(Path.cwd()) if config.out.is_relative_to(Path.cwd()) else config.out
    add_targets(config, extra)
    done, failure = 0, ""
    for _ in range(TRIES):  # a file that vanished, a damaged cache or a first rule book calls for a new plan
        with ExitStack() as bar:  # it makes way for that of any download
            bar.enter_context(progress())("scanning the images", 0)
            spelt = prefix.as_posix() if extra else None
            plan = start(config, cores, spelt, failure.endswith(AGAIN), dry, after_scan=bar.close)
        if extra or not (pending := plan.pending()):
            failure = ""
            break
        workers(cores).submit(int)  # they start up while Snakemake does
        with progress() as show:
            done, failure = done + len(pending), _run_quietly(plan, pending, cores, show)
        if not (failure.endswith(AGAIN) if failure else plan.incomplete or _is_provisional(plan)):
            break
    if failure:
        raise TagloomError(failure)
    if extra and not _snakemake(plan, cores, extra, dry):
        sys.exit(1)
    if not (dry or plan.pending()):
        click.echo(summary(plan.out))
        took = f"{counted(done, 'job')} in" if done else "Done in"
        said = f"{took} {time.monotonic() - started:.0f} s." if done or extra else "Nothing to be done."
        click.echo(f"{said} Report: {plan.out / 'report.html'}")


def _is_provisional(plan: Plan) -> bool:
    return PROVISIONAL in Artifact(plan.out / list(plan.jobs)[-1])


def _snakemake(plan: Plan, cores: int, extra: list[str], dry: bool = False) -> bool:
    from snakemake.cli import main

    if not dry:
        plan.store()
    planned[:] = [plan]
    arguments = ["--snakefile", str(WORKFLOW / "Snakefile"), "--cores", str(cores)]
    with chdir(plan.out if plan.prefix is None and plan.out.is_dir() else "."):
        try:
            main([*arguments, "--workflow-profile", str(WORKFLOW / "profiles/default"), *extra])
        except SystemExit as exit_:
            return not exit_.code
    return True


def _run_quietly(plan: Plan, pending: dict[str, Job], cores: int, show: Callable[[str, float], None]) -> str:
    """Return why the run failed, or "" if it did not."""
    for output in pending:
        (plan.out / plan.log(output)).unlink(missing_ok=True)
    # Snakemake also repeats a finished job whose input is made again.
    logs = {o: plan.out / plan.log(o) for o in plan.jobs if o in pending or (plan.out / o).exists()}
    stop, own_log = threading.Event(), plan.out / STATE / "snakemake.log"
    watcher = threading.Thread(target=_watch, args=(plan, pending, stop, show), daemon=True)
    watcher.start()
    with own_log.open("w", encoding="utf-8") as stream, redirect_stderr(stream):
        finished = _snakemake(plan, cores, [])
    stop.set()
    watcher.join()
    if finished:
        return ""
    failed = (log for output, log in logs.items() if log.exists() and not (plan.out / output).exists())
    message = max(filter(None, map(_complaint, failed)), key=lambda text: text.endswith(AGAIN), default="")
    full = "The disk is full. " if shutil.disk_usage(plan.out).free < 1_000_000 else ""
    return message or f"{full}The run stopped early. Start it again to go on; {own_log} has details."


def _complaint(log: Path) -> str:
    """A job's log, without the greeting that LiteRT always prints."""
    return re.sub(r"(?m)^INFO: .*\n", "", log.read_text(errors="replace")).strip()


def _watch(
    plan: Plan, pending: dict[str, Job], stop: threading.Event, show: Callable[[str, float], None]
) -> None:
    effort = {output: 500 + job.images * (20 if job.costly else 1) for output, job in pending.items()}
    left = list(effort)
    while not stop.wait(0.5):
        left = [output for output in left if not (plan.out / output).exists()]
        running = {pending[output].rule for output in left if (plan.out / plan.log(output)).exists()}
        doing = f"{len(effort) - len(left)} of {len(effort)} jobs done; {', '.join(sorted(running))}"
        show(doing.removesuffix("; "), 1 - sum(map(effort.__getitem__, left)) / sum(effort.values()))
