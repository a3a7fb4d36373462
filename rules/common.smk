# A job is a script, a spec that says what to do, and one artifact. The stages' rules differ only in
# where that artifact goes, so a new step or method needs no new rule.

import os
import re
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from tagloom.pipeline.warm import warm_python

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    os.environ.update(TAGLOOM_CLONE=str(workflow.basedir))  # for envs/tagloom.yaml
    PYTHON = ["python"]
else:
    PYTHON = [sys.executable] if workflow.remote_exec else warm_python()
ON_CLUSTER = bool(workflow.resource_settings.nodes) and not workflow.remote_exec  # --jobs was given
PUBLISHED = {output: job for output, job in PLAN.jobs.items() if job.outputs}
SMALL_JOBS = {
    output.removesuffix(".npz"): job
    for output, job in PLAN.jobs.items()
    if ON_CLUSTER and job.small and not job.outputs
}
COMMAND = (
    "{params.python:q} {params.script:q} {input.spec:q} {output.result:q} {threads} 2> {log:q}"
)
REPLACING_COMMAND = f"rm -f {{params.markers:q}}/*.npz; {COMMAND}"


wildcard_constraints:
    key=r"[^/]+/\w+",


def artifact(stage, suffix=".npz"):
    return f"{PLAN.cache}/{stage}/{{key}}{suffix}"


def job_of(stage, wildcards):
    return PLAN.jobs[artifact(stage).format(key=wildcards.key)]


def script(job):
    return str(Path(workflow.basedir) / "workflow_scripts" / f"{job.script}.py")


def unchanging(paths):
    """An artifact that exists is up to date, since its name covers all that went into it."""
    return [ancient(path) for path in paths]


def inputs_of(stage):
    return lambda wildcards: unchanging(job_of(stage, wildcards).inputs)


def script_of(stage):
    return lambda wildcards: script(job_of(stage, wildcards))


def threads_of(stage):
    return lambda wildcards: job_of(stage, wildcards).threads


def memory(job):
    return lambda wildcards, input, attempt: attempt * job.megabytes(input.size_mb)


def runtime(job):
    return lambda wildcards, attempt: attempt * job.minutes


def memory_of(stage):
    return lambda wildcards, input, attempt: memory(job_of(stage, wildcards))(
        wildcards, input, attempt
    )


def runtime_of(stage):
    return lambda wildcards, attempt: runtime(job_of(stage, wildcards))(wildcards, attempt)
