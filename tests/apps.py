"""The real app in a process of its own, and a small library to open it on."""

import subprocess
import sys
import time

import pandas as pd
import psutil
import requests
from helpers import read_rows, write_rows
from lxml import html
from PIL import Image
from pillow_heif import register_heif_opener

from tagloom.inputs.demo import make_demo

MARKUP = '<img src=x onerror=alert(1)> & "co"'
FOREIGN = "夜空 " + "Donaudampfschifffahrtsgesellschaftskapitän" * 3 + " سماء"
ODD_FILES = ["scan.tif", "phone.heic", "deep/er/été #1 100%.png"]


def make_library(folder):
    """300 collages, of which 70 are labelled. `truth.csv` has all labels. Grass and gravel are both `ground`."""
    register_heif_opener()
    make_demo(folder, 300, 300)
    rows = read_rows(folder / "labels.csv")
    for row in rows:
        for old, new in {
            "grass": "ground",
            "gravel": "ground",
            "coins": MARKUP,
            "night sky": FOREIGN,
        }.items():
            row["labels"] = row["labels"].replace(old, new)
    for row, name in zip(rows[::-1], ODD_FILES, strict=False):
        (file := folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(old := folder / "images" / row["image"]).save(file)
        old.unlink()
        row["image"] = name
    write_rows(folder / "truth.csv", rows)
    given = [
        row | {"labels": "|".join(sorted(set(row["labels"].split("|")) - {"rocket"}))} for row in rows[:70]
    ]
    next(row for row in given if "ground" in row["labels"])["labels"] += "|bricks"  # a slip
    write_rows(folder / "labels.csv", given)
    return folder


def truth(library, label):
    return {row["image"] for row in read_rows(library / "truth.csv") if label in row["labels"].split("|")}


def tags_in(out, source):
    table = pd.read_parquet(out / "tags.parquet").query("source == @source")
    return set(zip(table.image, table.label, strict=True))


def wait_for(condition, seconds=120):
    """Ask less often as time passes, since asking takes the CPU from the work that is awaited."""
    start = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "It never came to pass."
        time.sleep(min(0.05 + waited / 10, 1))
    return found


class App:
    def __init__(self, out, *arguments):
        self.out, self.log = out, out.with_name(f"{out.name}-{time.time_ns()}.log")
        command = [sys.executable, "-m", "tagloom", "open", *arguments, "--in", out, "--no-browser"]
        with self.log.open("w") as errors:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self.address, self.web = self.process.stdout.readline().strip(), requests.Session()
        self.process.stdout.close()
        self.web.trust_env = False
        assert self.address.startswith("http://127.0.0.1:"), self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def kill(self):
        """Kill the app alone. Its other processes must follow by themselves."""
        others = psutil.Process(self.process.pid).children(True) if self.process.poll() is None else []
        self.process.kill()
        self.process.wait()
        wait_for(lambda: not any(map(_is_alive, others)), 30)

    def get(self, page="", **query):
        return self.web.get(self.address + page, params=query)

    def page(self, page="", **query):
        response = self.get(page, **query)
        assert response.ok, response.text
        return html.fromstring(response.text)

    def post(self, page, ok=True, **values):
        response = self.web.post(self.address + page, json=values)
        assert response.ok == ok, response.text
        return response.json()

    def tiles(self, page, **query):
        """Return the attributes of a page's tiles, by path."""
        return {tile.get("title"): dict(tile.attrib) for tile in self.page(page, **query).find_class("tile")}

    def all_tiles(self, page, **query):
        found = {}
        while more := self.tiles(page, start=len(found), **query):
            found |= more
        return found

    def answer(self, tiles, label, yes):
        """`yes` is the answer for all tiles, or the paths that get a yes."""
        own = {path: path in yes if isinstance(yes, set) else yes for path in tiles}
        answers = [
            {"photo": tile["data-photo"], "label": label, "yes": own[path]} for path, tile in tiles.items()
        ]
        return self.post("answers", answers=answers)["answers"]

    def status(self):
        return self.get("status").json()

    def settle(self, seconds=120):
        """Wait until nothing is going on."""
        wait_for(lambda: not self.status()["doing"], seconds)
        assert not self.status()["problem"]


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
