"""The package works away from the checkout, built into a wheel or taken from a git URL."""

import shutil
import sys

import pytest
from helpers import ROOT, command, read_json


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, origin):
    if origin == "wheel":
        command(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")
    site = tmp_path / "site"
    command(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package, cwd=tmp_path)

    methods = [] if origin == "wheel" else ["--method", "embedding"]
    output = command(
        sys.executable, site / "bin/tagloom", "run", *methods, cwd=tmp_path, PYTHONPATH=str(site)
    )
    assert "This is the demo" in output
    assert read_json(tmp_path / "results/run.json")["tagged"] >= 55
    assert str(site / "tagloom/workflow") in (tmp_path / "results/.tagloom/snakemake.log").read_text()
