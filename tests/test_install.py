"""The package works away from the checkout, built into a wheel or taken from a git URL, and without pip."""

import base64
import io
import os
import shutil
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import ROOT, command, read_json

from tagloom import TagloomError
from tagloom.faces import models, package_index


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

    options = [] if origin == "wheel" else ["--method", "embedding", "--set=tokens=110"]
    output = command(
        sys.executable, site / "bin/tagloom", "run", *options, cwd=tmp_path, PYTHONPATH=str(site)
    )
    assert "This is the demo" in output
    assert read_json(tmp_path / "results/run.json")["tagged"] >= 55
    assert str(site / "tagloom/workflow") in (tmp_path / "results/.tagloom/snakemake.log").read_text()


def test_faces_are_found_without_pip(tmp_path):
    """The environments of `uv tool` and `pipx` have none. This one asks the user's real index."""
    (tmp_path / "pip.py").write_text("raise ImportError")  # hides pip from child processes too
    script = "import tagloom, skimage.data; assert tagloom.find_faces(skimage.data.astronaut())"
    path = os.pathsep.join([str(tmp_path), str(ROOT / "src")])
    settings = {"PYTHONPATH": path, "PATH": "", "TAGLOOM_CACHE": str(tmp_path), "TAGLOOM_MODELS": ""}
    command(sys.executable, "-c", script, cwd=tmp_path, **settings)
    assert {file.name for file in (tmp_path / "mediapipe").iterdir()} == set(models.MODELS)


@pytest.fixture
def settings_folder(tmp_path, monkeypatch):
    """The only folder with settings for uv and pip, which is empty."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(package_index, "_pip_folders", lambda: [tmp_path / "pip"])
    monkeypatch.setattr(package_index, "_settings_folders", lambda: [tmp_path])
    return tmp_path


def test_the_index_is_the_one_that_uv_or_pip_is_set_to(settings_folder, monkeypatch):
    """Each setting overrules those before it."""
    assert package_index.index_url() == package_index.PYPI
    pip, uv = settings_folder / "pip" / package_index.PIP_FILE, settings_folder / "uv/uv.toml"
    for file, text in [
        (pip, "[global]\nindex-url = first"),
        (pip, "[global]\nindex-url = first\n[install]\nindex_url = second"),
        (uv, "index-url = 'third'"),
        (uv, "[[index]]\nurl = 'extra'\n[[index]]\ndefault = true\nurl = 'fourth'"),
    ]:
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        assert package_index.index_url() == text.split()[-1].strip("'")
    for name, value in [("PIP_INDEX_URL", "fifth"), ("UV_DEFAULT_INDEX", "mirror=sixth")]:
        monkeypatch.setenv(name, value)
        assert package_index.index_url() == value.removeprefix("mirror=")


@pytest.fixture
def mirror(settings_folder, monkeypatch):
    """The files, by path, of an index that wants a login and that pip is set to."""
    files = {}

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"
            self.send_response(401 if not known else 200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b"") if known else b"")

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        files["/simple/mediapipe/"] = f'<a href="http://{host}/{models.WHEEL}#sha256=0">wheel</a>'.encode()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:secret@{host}/simple")
        monkeypatch.setenv("TAGLOOM_CACHE", str(settings_folder))
        monkeypatch.delenv("TAGLOOM_MODELS", raising=False)
        models.model_folder.cache_clear()
        yield files
        server.shutdown()


def wheel_of_wrong_models():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
        for name in models.MODELS:
            wheel.writestr(f"mediapipe/{name}", "wrong")
    return content.getvalue()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "answered 404"),
        ({"/simple/mediapipe/": b""}, "does not list"),
        ({f"/{models.WHEEL}": b"Please sign in"}, "not a zip file"),
        ({f"/{models.WHEEL}": wheel_of_wrong_models()}, "missing or damaged"),
    ],
)
def test_a_bad_download_is_one_message_without_the_password(mirror, files, message):
    mirror.update(files)
    with pytest.raises(TagloomError, match=message) as error:
        models.model_folder()
    assert "TAGLOOM_MODELS" in str(error.value)
    assert "secret" not in str(error.value)
