"""The same scores through a real SLURM, in the conda environment, and from another working directory."""

import os
import re
import shutil
import sys

import pytest
from helpers import COARSE, ROOT, assert_same_results, command, tagloom

METHODS = ["embedding", "concept-rules"]


@pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs root, slurm-wlm and munge"
)
def test_slurm_gives_the_same_scores_and_retries_a_cancelled_job(tmp_path):
    cancel = 'for _ in $(seq 600); do j=$(squeue -h -o %i | head -1); [ -n "$j" ] && break; sleep 0.1; done; scancel $j'
    quickly = "--slurm-init-seconds-before-status-checks=1 --seconds-between-status-checks=1"
    run = f"timeout -s KILL 240 {sys.executable} -m tagloom run {COARSE} --cores 2 --out cluster --slurm -- {quickly}"
    output = command(ROOT / ".ci/slurm", "bash", "-c", f"({cancel}) & {run} 2>&1", cwd=tmp_path)
    assert "CANCELLED" in output
    assert output.count("has been submitted with SLURM jobid") == 3  # two shards of features, and one again
    assert {"2500", "5000"} <= set(re.findall(r"mem_mb=(\d+)", output))
    tagloom("run", COARSE, "--out=local", cwd=tmp_path)
    assert_same_results(tmp_path / "cluster", tmp_path / "local", METHODS)


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_jobs_run_in_the_conda_environment(finished, tmp_path):
    run = ["run", "images", "--labels=labels.csv", "--method=embedding", "--out", tmp_path]
    output = tagloom(*run, "--", "--software-deployment-method=conda", "--printshellcmds", cwd=finished)
    assert "Activating conda environment" in output
    assert "workflow_scripts/job.py" in output
    assert_same_results(tmp_path, finished / "out", ["embedding"])


def test_snakemakes_own_directory_option(finished, tmp_path):
    settings = ["images=images", "labels=labels.csv", "methods=embedding", f"out={tmp_path}"]
    shutil.copytree(finished / "images", tmp_path / "work/images")
    shutil.copy(finished / "labels.csv", tmp_path / "work")
    command(
        sys.executable, "-m", "snakemake", "-c2", "-d", tmp_path / "work", "--config", *settings, cwd=ROOT
    )
    assert_same_results(tmp_path, finished / "out", ["embedding"])
