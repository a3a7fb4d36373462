# How a planned job becomes a rule's command, inputs and resources.

import os
import re
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    if not (Path(workflow.basedir) / "pyproject.toml").is_file():
        raise WorkflowError("The conda environment installs tagloom from a clone. Run it from one.")
    os.environ.update(TAGLOOM_CLONE=str(workflow.basedir))  # for envs/tagloom.yaml
    PYTHON = ["python"]
else:
    PYTHON = [sys.executable] if workflow.remote_exec else warm_python()
ON_CLUSTER = bool(workflow.resource_settings.nodes) and not workflow.remote_exec  # --jobs was given
PUBLISHED = {output: job for output, job in PLAN.jobs.items() if job.outputs}
SMALL_KEYS = [
    str(Path(output).with_suffix("").relative_to(PLAN.cache / job.stage))
    for output, job in PLAN.jobs.items()
    if ON_CLUSTER and job.small and not job.outputs
]
STEM = f"{PLAN.cache}/{{stage}}/{{key}}"
COMMAND = (
    "{params.python:q} {params.script:q} {input.spec:q} {output.result:q} {threads} 2> {log:q}"
)
REPLACING_COMMAND = f"rm -f {{params.markers:q}}/*.npz; {COMMAND}"


wildcard_constraints:
    key=r"[^/]+/\w+",


def job_of(wildcards):
    return PLAN.jobs[f"{PLAN.cache}/{wildcards.stage}/{wildcards.key}.npz"]


def script(job):
    return str(Path(workflow.basedir) / "workflow_scripts" / f"{job.script}.py")


def unchanging(paths):
    """An artifact that exists is up to date, since its name covers all that went into it."""
    return [ancient(path) for path in paths]


def resources(job):
    """Memory and time for the job that a function of the wildcards gives. Each try asks for more."""
    return {
        "mem_mb": lambda wildcards, input, attempt: attempt
        * job(wildcards).megabytes(input.size_mb),
        "runtime": lambda wildcards, attempt: attempt * job(wildcards).minutes,
    }
