"""What every job does round its own work."""

import json
import os
import sys
import time
import traceback
from inspect import get_annotations
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from joblib import parallel_config
from threadpoolctl import threadpool_limits

from tagloom.errors import AGAIN, NothingLearnedError, TagloomError
from tagloom.inputs.content import GONE
from tagloom.inputs.own_tables import forget_tables
from tagloom.pipeline.artifacts import Artifact, DamagedFileError, save
from tagloom.pipeline.specs import ApplySpec
from tagloom.pipeline.thumbnails import Thumbnails

# Marks a result that lacks an image which vanished during the run. The next run makes it again.
PROVISIONAL = "provisional"


def run_job(out: Path, output: Path, threads: int) -> bool:
    """Do what the spec beside an output says, and save the result. Say on stderr why, if that fails."""
    os.chdir(out)  # the paths in a spec start there
    os.environ.update(OPENCV_FOR_THREADS_NUM="1", TOKENIZERS_PARALLELISM="false")
    job = json.loads(output.with_suffix(".json").read_bytes())
    try:
        for marker in output.parent.glob("*.npz") if job["replaces"] else ():
            marker.unlink()
        save(output, _result(job, threads))
        return True
    except DamagedFileError as error:
        error.path.unlink(missing_ok=True)
        print(f"{error} It has been removed from the cache. {AGAIN}", file=sys.stderr)
    except (TagloomError, OSError) as error:
        print(f"{job['spec']['title']}: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return False


def apply(spec: ApplySpec) -> dict[str, Any]:
    """Run one step on one shard of images."""
    rows = spec.sources.batch(spec.images).rows(spec.name, spec.files, Thumbnails(spec.thumbnails).offer)
    if len(spec.files) > 10 and [*rows.skipped.values()].count(GONE) == len(spec.files):
        raise TagloomError(f"The images in {next(iter(spec.files.values())).parent} have all gone. {AGAIN}")
    return vars(rows)


def _result(job: dict[str, Any], threads: int) -> dict[str, Any]:
    work, started = resolve_name(job["work"]), time.perf_counter()
    spec = get_annotations(work)["spec"](**job["spec"])
    if work is not apply:
        forget_tables()
    try:
        with parallel_config("threading", n_jobs=threads), threadpool_limits(threads):
            result = work(spec)
    except NothingLearnedError as error:
        if not spec.may_fail:
            raise
        result = {"failure": str(error)}
    if GONE in result.get("skipped", {}).values() or any(
        PROVISIONAL in Artifact(Path(p)) for p in job["inputs"]
    ):
        result[PROVISIONAL] = True
    return result | {"seconds": time.perf_counter() - started}
