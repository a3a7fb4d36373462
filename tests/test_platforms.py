"""Other systems can install the package, and what only some users need may be missing there.

`test_windows.py` runs the program itself on Windows Python.
"""

import os
import sys
import threading
import tomllib

import pytest
from helpers import ROOT, command, tagloom
from PIL import Image
from skimage import data

from tagloom import TagloomError, find_faces
from tagloom.faces import models

LITERT, SLURM = "ai-edge-litert", "snakemake-executor-plugin-slurm"
# Each platform, by uv's name for it, and the optional parts that a plain install has there.
PLATFORMS = {
    "x86_64-manylinux_2_28": {LITERT, SLURM},
    "aarch64-manylinux_2_28": {LITERT, SLURM},
    "x86_64-pc-windows-msvc": {LITERT},
    "aarch64-apple-darwin": {LITERT},
}
# Snakemake needs both. The first is pure Python, and the README names the second as needing a compiler.
FROM_SOURCE = {"connection-pool", "immutables"}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_plain_install_builds_only_what_the_readme_says(platform):
    """Installers take the newest version, even if only an older one has a wheel, and so does this."""
    target = [f"--python-platform={platform}", f"--python={sys.executable}"]
    resolve = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "compile",
        "pyproject.toml",
        "--format=pylock.toml",
        *target,
    ]
    packages = tomllib.loads(command(*resolve, cwd=ROOT, MACOSX_DEPLOYMENT_TARGET="15.0"))["packages"]
    assert {package["name"] for package in packages if not package.get("wheels")} <= FROM_SOURCE
    assert {package["name"] for package in packages} & {LITERT, SLURM} == PLATFORMS[platform]


def without(module, folder):
    """Return the environment of a Python that cannot import this module."""
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT / "src")])}


def test_without_the_slurm_plugin_the_command_says_so(tmp_path):
    output = tagloom("run", "--slurm", cwd=tmp_path, ok=False, **without(SLURM.replace("-", "_"), tmp_path))
    assert output == f"Error: --slurm needs Linux and the package {SLURM}.\n"
    assert not (tmp_path / "results").exists()


def test_without_the_face_runtime_the_command_says_so(tmp_path):
    Image.fromarray(data.astronaut()).save(tmp_path / "portrait.jpg")
    output = tagloom("faces", tmp_path, cwd=tmp_path, ok=False, **without("ai_edge_litert", tmp_path))
    assert output.count(models.NO_RUNTIME) == 1


def test_without_the_face_runtime_the_library_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    monkeypatch.setattr(models, "_networks", threading.local())
    models.model_folder.cache_clear()
    with pytest.raises(TagloomError, match="needs the package ai-edge-litert"):
        find_faces(data.astronaut())
