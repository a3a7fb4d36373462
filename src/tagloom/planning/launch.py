"""Starting a run: check the settings, take the output folder, scan, and plan."""

import time
from collections.abc import Callable

from joblib import cpu_count, parallel_config

from tagloom.config.checks import check_config
from tagloom.config.recipes import chain_of
from tagloom.config.saved import saving_settings
from tagloom.config.schema import Config
from tagloom.config.sweeps import grids_of
from tagloom.dataset.as_found import as_found
from tagloom.dataset.gathering import gather, gather_unlabelled
from tagloom.files import changing_nothing
from tagloom.pipeline.awaited import await_results
from tagloom.pipeline.folders import CACHE, STATE
from tagloom.planning.cache import register
from tagloom.planning.claims import claim
from tagloom.planning.jobs import Plan
from tagloom.planning.locking import lock_folder
from tagloom.planning.plan_faces import FacesPlanner
from tagloom.planning.plan_tagging import TaggingPlanner


def start(
    config: Config,
    cores: int,
    prefix: str | None = None,
    verify_cache: bool = False,
    dry: bool = False,
    after_scan: Callable[[], object] = lambda: None,
) -> Plan:
    """Plan a run, fetch its models, and hold its output folder for as long as this process lives.

    It becomes the folder's latest run: its settings are saved, and its results awaited. A `dry` run only plans.
    """
    if not dry and (config.out / STATE).is_dir():
        lock_folder(config.out)
        await_results(config.out)
    prefix = None if set("{}") & set(prefix or "") else prefix  # Snakemake would take braces for wildcards
    faces, cache = check_config(config), config.cache or CACHE
    plan = Plan(
        out=config.out, cache=cache, cores=min(cores, cpu_count()), prefix=prefix, verify_cache=verify_cache
    )
    if not dry:
        lock_folder(config.out)
    with changing_nothing() if dry else saving_settings(config):
        started = time.perf_counter()
        with parallel_config("threading", n_jobs=plan.cores):
            collection = (gather_unlabelled if faces else gather)(config)
        seconds, config = time.perf_counter() - started, config if faces else as_found(config, collection)
        chains = {method: chain_of(config, method) for method in config.methods}
        (FacesPlanner if faces else TaggingPlanner)(plan, config, collection).add_run(chains, seconds)
        plan.incomplete = bool(collection.waiting)
        claim(plan, config)
        register(plan)
        after_scan()
        for chain in (
            () if dry else [*chains.values(), *(c for grid in grids_of(config) for _, c in grid.cells)]
        ):
            for node in chain.values():
                node.instance.prepare()
        await_results(config.out, (marker for marker, job in plan.jobs.items() if job.outputs))
    return plan
