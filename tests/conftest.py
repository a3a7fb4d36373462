import os
import shutil
from pathlib import Path

import pytest
from apps import App, make_library
from helpers import small_collection, tagloom
from hypothesis import settings

# Test processes already fill the cores, where a BLAS's idle threads would spin in each other's way.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: item.path.name != "test_windows.py"
    )  # left to the end, they keep one core waiting
    if not os.environ.get("TAGLOOM_TEST_ALL"):
        reason = "downloads 1.5 GB or more; set TAGLOOM_TEST_ALL=1"
        for item in items:
            if item.get_closest_marker("accurate"):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything, so there a skip is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TAGLOOM_TEST_ALL"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder with images/, labels.csv, and in out/ a run of the default methods. Read only."""
    folder = small_collection(tmp_path_factory.mktemp("finished"))
    (folder / "images/broken.jpg").write_bytes((folder / "images/collage-000.jpg").read_bytes()[:900])
    tagloom("run", "images", "--labels", "labels.csv", "--out", "out", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """The same for the app, with more photos than a page holds, some in odd formats or with odd names. Read only."""
    folder = make_library(tmp_path_factory.mktemp("library"))
    tagloom("run", "images", "--labels", "labels.csv", "--method", "embedding", "--out", "out", cwd=folder)
    return folder


@pytest.fixture
def app(library, tmp_path):
    """The app, on a copy of that output folder."""
    with App(shutil.copytree(library / "out", tmp_path / "out")) as running:
        yield running


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the benchmark data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """A page that must raise no script error and ask for nothing beyond the disk."""
    problems = []
    page = browser.new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or problems.append(r.url))
    yield page
    page.close()
    assert not problems
