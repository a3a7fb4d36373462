# What all rules share. A job reads a spec that the scan has written, and leaves one artifact:
# `fit.npz` for a fitted step, or a shard with the step's results for some of the images.

import os
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from tagloom.pipeline.workers import run_in_worker, stop_workers

TOP = Path(str(workflow.current_basedir)).parent
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
if IN_CONDA and not (TOP / "pyproject.toml").is_file():
    raise WorkflowError("The conda environment installs tagloom from a clone. Run it from one.")
os.environ.update(TAGLOOM_CLONE=str(TOP))  # for envs/tagloom.yaml
MESSAGE = "{rule}: {params.line} (threads={threads}, mem_mb={resources.mem_mb})"
COMMAND = "python {TOP:q}/workflow_scripts/job.py {HERE:q} {params.job:q} {threads} 2> {log:q}"


def in_out(path):
    return Path(PLAN.prefix or "", path).as_posix()


HERE, CACHE = in_out("."), in_out(PLAN.cache)
OUTPUTS = {PLAN.log(output).stem: output for output in PLAN.jobs}
PUBLISHED = {output: job for output, job in PLAN.jobs.items() if job.outputs}


def planned_output(wildcards):
    return OUTPUTS[f"{wildcards.key}-{wildcards.part}"]


def planned(wildcards):
    return PLAN.jobs[planned_output(wildcards)]


def planned_inputs(wildcards):
    return [in_out(path) for path in planned(wildcards).inputs]


def in_worker(job, threads, log):
    cores = PLAN.cores if workflow.is_main_process else 1
    if not run_in_worker(cores, PLAN.out, job, threads, Path(log), PLAN.jobs[job].gpu):
        raise WorkflowError(f"The job failed. Its log, {log}, says why.")


def resources(job):
    """Memory and time for the job that a function of the wildcards gives. Each try asks for more."""
    return {
        "mem_mb": lambda wildcards, input, attempt: attempt
        * job(wildcards).megabytes(input.size_mb),
        "runtime": lambda wildcards, attempt: attempt * job(wildcards).minutes,
    }


def gpu(rule):
    """A rule's jobs ask for a GPU only if they run on one."""
    return {"gpu": 1} if any(job.gpu for job in PLAN.jobs.values() if job.rule == rule) else {}


def reported(path):
    """Offer a file to `snakemake --report`."""
    if not path.endswith((".html", ".csv", "metrics.json")):
        return in_out(path)
    method, _, name = path.rpartition("/")
    return report(in_out(path), category=method or "All methods", labels={"file": name})


def spec_of(marker):
    """The scan writes it anew when the files are out of date. A dry run writes none."""
    spec = Path(marker).with_suffix(".json")
    return [in_out(spec)] if (PLAN.out / spec).exists() else []


wildcard_constraints:
    key=r"\w+",
    part=r"\w+",
