"""Starting a run: check the settings, take the output folder, scan, and plan."""

import json
import os
import time
from pathlib import Path
from typing import Any

from joblib import cpu_count, parallel_config

from tagloom.errors import TagloomError, some
from tagloom.files import remove_leftovers, write_text
from tagloom.planning.cache import register
from tagloom.planning.checks import check_config
from tagloom.planning.config import load_config
from tagloom.planning.gathering import gather, gather_unlabelled
from tagloom.planning.jobs import PLAN, STATE, Plan
from tagloom.planning.locking import lock_folder
from tagloom.planning.plan_faces import FacesPlanner
from tagloom.planning.plan_tagging import TaggingPlanner
from tagloom.planning.recipes import chain_of
from tagloom.planning.schema import Config
from tagloom.planning.sweeps import grids_of

# Names the plan of the run in progress, for the Snakefile to find when it is parsed again.
PLAN_VARIABLE = "TAGLOOM_PLAN"


def plan_for(workflow: Any) -> Plan:
    """Return the plan for a Snakefile. Only a run's first process scans."""
    if path := os.environ.get(PLAN_VARIABLE):
        return Plan.model_validate_json(Path(path).read_bytes())
    overrides = workflow.config_settings.config.items()
    files = [Path(workflow.basedir) / "config.yaml", *map(Path, workflow.config_settings.configfiles)]
    return start(load_config(files, overrides), workflow.resource_settings.cores or cpu_count())


def start(config: Config, cores: int, suspicious: bool = False) -> Plan:
    """Plan a run, and hold its output folder for as long as this process lives."""
    cores, faces = min(cores, cpu_count()), check_config(config)
    plan = Plan(out=config.out, cache=config.cache or STATE / "cache", suspicious=suspicious)
    lock_folder(config.out)
    started = time.perf_counter()
    with parallel_config("threading", n_jobs=cores):
        collection = (gather_unlabelled if faces else gather)(config)
    seconds = time.perf_counter() - started
    # From here on these two settings say what was found. A few bursts hardly flatter leave-one-out.
    config = config.model_copy(update={"task": collection.task}, deep=True)
    config.evaluation.bursts = len(set(collection.bursts.values())) < 0.9 * len(collection.bursts)
    chains = {method: chain_of(config, method) for method in config.methods}
    (FacesPlanner if faces else TaggingPlanner)(plan, config, collection, cores).add_run(chains, seconds)
    _claim(plan, config)
    register(plan)
    for chain in [*chains.values(), *(chain for grid in grids_of(config) for _, chain in grid.cells)]:
        for node in chain.values():
            node.instance.prepare()
    write_text(config.out / PLAN, plan.model_dump_json())
    os.environ[PLAN_VARIABLE] = str(config.out / PLAN)
    return plan


def _claim(plan: Plan, config: Config) -> None:
    """Refuse to replace a file that no run of ours wrote."""
    record = plan.out / STATE / "ours.json"
    ours = set(json.loads(record.read_text())) if record.exists() else set()
    outputs = {path for job in plan.jobs.values() for path in job.outputs}
    if isinstance(config.labels, Path) and config.labels.resolve() in {
        (plan.out / p).resolve() for p in outputs
    }:
        raise TagloomError(
            f"This run would overwrite its label file, {config.labels}. Copy that elsewhere first."
        )
    if theirs := sorted(path for path in outputs - ours if (plan.out / path).exists()):
        raise TagloomError(
            f"{plan.out} holds files that tagloom did not write and would replace: {some(theirs)}. "
            "Move them, or choose another output folder."
        )
    remove_leftovers(plan.out / path for path in outputs)
    if not outputs <= ours:
        write_text(record, json.dumps(sorted(ours | outputs)))
