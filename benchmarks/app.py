"""The app: its speed and memory, a cold start, kills, and what teaching gains.

python app.py size|cold|kills|teaching [FOLDER]     with a FOLDER, the files stay
"""

import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil
import requests
from harness import CORES, DATA, ROOT, row, run, timed
from PIL import Image
from sklearn.metrics import average_precision_score

from tagloom import step_output
from tagloom.app.fitted import published
from tagloom.app.relearning import relearn
from tagloom.app.results import Results
from tagloom.app.tagging import Tagging
from tagloom.config.loading import load_config
from tagloom.inputs.scan import scan
from tagloom.learn.questions import Stability
from tagloom.pipeline.artifacts import save
from tagloom.planning.launch import start
from tagloom.record import tags
from tagloom.record.store import ANSWER, open_record
from tagloom.record.teaching import answer, teaching

sys.path.append(str(ROOT / "tests"))
from apps import App, wait_for

IMAGES, TABLE = DATA / "corel5k/images", pd.read_csv(DATA / "corel5k/labels.csv")
TRUTH = dict(zip(TABLE.image, TABLE.labels.fillna("").str.split("|"), strict=True))
WORDS = ["cars", "boats", "plane", "people", "street", "garden", "mountain", "ruins", "coral", "statue"]


def labelled(work, count=2000):
    TABLE[TABLE.split == "train"].sample(count, random_state=0).iloc[:, :2].to_csv(
        work / "few.csv", index=False
    )
    return work / "few.csv"


def corel(work, backbone):
    """Return the output folder of a run with 2,000 labelled photos."""
    options = ["--method=embedding", f"--set=backbone={backbone}", f"--set=cache={work / 'cache'}"]
    run(IMAGES, "--labels", labelled(work), "--out", work / backbone, *options)
    return work / backbone


def enlarged(work, backbone, times):
    """Add small, noisy copies to Corel5k. To save hours, a copy's features are its original's with noise added."""
    images, out, noise = work / f"images-{times}", work / f"{backbone}-{times}", np.random.default_rng(0)
    if (out / "run.json").exists():
        run("--config", out / ".tagloom/settings.json")
        return out
    if not images.exists():
        shutil.copytree(IMAGES, images)
        for path in TABLE.image:
            small = np.asarray(Image.open(IMAGES / path).convert("RGB").resize((48, 32)))
            for copy in range(1, times):
                (file := images / "copies" / str(copy) / path).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(small ^ noise.integers(0, 8, small.shape, np.uint8)).save(file)
    vectors, paths = step_output(corel(work, backbone), "embedding.features"), scan(images).paths
    settings = {
        "images": images,
        "labels": labelled(work),
        "out": out,
        "backbone": backbone,
        "methods": "embedding",
    }
    for output, job in start(load_config(overrides=settings.items()), CORES, dry=True).jobs.items():
        if job.rule == "backbone":
            own = np.array([vectors["/".join(paths[image].split("/")[-2:])] for image in job.spec.images])
            own += 0.4 * own.std(axis=0) * noise.standard_normal(own.shape, np.float32)
            save(
                out / output,
                {"images": job.spec.images, "outputs": {"vector": own}, "skipped": {}, "seconds": 0},
            )
    run(*(f"--set={key}={value}" for key, value in settings.items()))
    return out


def right(paths, label):
    return {path for path in paths if label in TRUTH["/".join(path.split("/")[-2:])]}


class Memory(threading.Thread):
    """The most megabytes that the app held, alone and with all its other processes. Shared pages count once."""

    def __init__(self, app):
        super().__init__(daemon=True)
        self.process, self.alone, self.together = psutil.Process(app.process.pid), 0, 0
        self.start()

    def run(self):
        while self.process.is_running():
            with suppress(psutil.Error):
                sizes = [
                    own.memory_full_info().pss / 1e6 for own in (self.process, *self.process.children(True))
                ]
                self.alone, self.together = max(self.alone, sizes[0]), max(self.together, sum(sizes))
            time.sleep(0.2)


def measure(out, reads_text):
    """Teach two labels for five rounds each, with a short pause after every answer."""
    record, started = (out / "record.sqlite").read_bytes(), time.perf_counter()
    with App(out) as app, ThreadPoolExecutor(6) as connections:
        memory, seconds = Memory(app), {}
        assert app.page().find_class("card")
        seconds["up"] = [time.perf_counter() - started]

        def note(name, function):
            took, result = timed(function, 1)
            seconds.setdefault(name, []).append(took)
            return result

        def screen():
            sources = [
                image.get("src") for image in app.page("label", name="sky", show="new").xpath("//li//img")
            ]
            assert len(sources) == 60
            assert all(connections.map(lambda source: requests.get(app.address + source).ok, sources))

        screen()
        app.post("prepare")
        for query in ("sky not water", "tree grass", "people", "a red boat" if reads_text else "snow"):
            note("a screen of thumbnails", screen)
            example = note("search", lambda query=query: app.page("search", q=query, weak="true")).xpath(
                "//li//img"
            )[0]
            note(
                "search", lambda example=example: app.get("search", like=example.get("src").partition("=")[2])
            )
            note("a photo with reasons", lambda example=example: app.page(example.getparent().get("href")))
        new = app.post("labels", name="a big cat")["label"] if reads_text else "tiger"
        for label, meant in (("water", "water"), (new, "tiger")):
            for _ in range(5):
                asked = note("the next questions", lambda label=label: app.tiles("teach", name=label))
                for path, tile in asked.items():
                    one = {path: tile}
                    note(
                        "an answer",
                        lambda one=one, label=label, meant=meant: app.answer(one, label, right(one, meant)),
                    )
                    time.sleep(0.1)
                time.sleep(1.5)
        app.settle(3600)
        app.answer(asked, new, None)
        note("a full fit", lambda: app.settle(3600))
    (out / "record.sqlite").write_bytes(record)
    for name, own in seconds.items():
        row(f"{name}, s: median, worst", median(own), max(own))
    row("MB: the app; with its learner", memory.alone, memory.together)


def size(work):
    for backbone, times in (("fast", 10), ("accurate", 10), ("fast", 100)):
        out = enlarged(work, backbone, times)
        row(f"{times * len(TABLE):,} photos", backbone)
        measure(out, backbone == "accurate")


def cold(work):
    """The word is typed as soon as the app is up or, with labels, as soon as it shows them."""
    for name, options in {"no labels": [], "2,000 labelled": ["--labels", labelled(work)]}.items():
        shutil.rmtree(work / "cold", ignore_errors=True)
        started = time.perf_counter()
        with App(work / "cold", IMAGES, *options) as app:
            wait_for(lambda options=options: not options or app.page().find_class("card"))
            app.post("labels", name="something with stripes")
            wait_for(lambda: time.sleep(0.5) or app.tiles("teach", name="something with stripes"))
            row(f"{name}: s to the first questions", time.perf_counter() - started, app.status()["doing"])


def kills(work):
    """Every other time, a run is going on as well."""
    out, chance, said, lost = shutil.copytree(corel(work, "fast"), work / "killed"), random.Random(0), {}, 0
    for turn in range(100):
        with App(out, *[IMAGES] * (turn % 2)) as app, suppress(requests.RequestException):
            tiles = list(app.tiles("photos", start=chance.randrange(4900)).items())
            threading.Timer(chance.uniform(0, 4), app.process.kill).start()
            while True:
                batch, label = (
                    dict(chance.sample(tiles, chance.choice([1, 1, 12]))),
                    chance.choice(["sky", "water"]),
                )
                pairs, yes = [(tile["data-photo"], label) for tile in batch.values()], chance.random() < 0.5
                for pair in pairs:  # until it is acknowledged, either answer may hold
                    said.pop(pair, None)
                app.answer(batch, label, yes)
                said |= dict.fromkeys(pairs, yes)
                time.sleep(chance.choice([0, 0, 0.02]))
        with open_record(out) as record:
            assert record.sql.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            lost += len(said.items() - {((s.photo, s.label), bool(s.yes)) for s in record.statements(ANSWER)})
    row("kills; answers that must hold at the end; lost", turn + 1, len(said), lost)
    shutil.rmtree(out)


def lessons(work, out, words, rounds=8):
    """Answer rounds of twelve from Corel5k's labels. Return a row for each word and round."""
    results, found, stability = Results(published(out)), [], {word: Stability() for word in words}
    truth = {word: np.array([word in TRUTH[path] for path in results.paths]) for word in words}

    def current():
        with open_record(out) as record:
            return Tagging(results, None, record)

    for turn in range(rounds + 1):
        before = current()
        with teaching(out) as record:
            for word in words if turn else ():
                for asked in before.questions(word, 12):
                    answer(record, results.photos[asked], word, bool(truth[word][asked]), str)
        quick, results = current(), Results(relearn(out, Path(tempfile.mkdtemp(dir=work)), CORES).fitted)
        for word in words:
            labels = {
                "before": before.label(word),
                "estimate": quick.label(word),
                "fit": current().label(word),
            }
            is_open, own = labels["fit"].opinions.verdicts < tags.GIVEN, {"word": word, "round": turn}
            for name, label in labels.items():
                own[name] = average_precision_score(truth[word][is_open], label.opinions.chance[is_open])
                own[f"{name} tags"] = set(np.flatnonzero((label.held == tags.PREDICTED) & is_open))
            has = tags.is_yes(labels["fit"].held) | (labels["fit"].held == tags.PREDICTED)
            own["f1"] = 2 * np.sum(has & truth[word]) / (has.sum() + truth[word].sum())
            own["moving"] = stability[word].is_moving(12 * turn, results.beliefs(word))
            found.append(own)
    return pd.DataFrame(found)


def teach(work):
    starts = {
        "words alone": [f"--word={word}" for word in WORDS],
        "2,000 labelled": ["--labels", labelled(work)],
    }
    for name, options in starts.items():
        shutil.rmtree(out := work / "taught", ignore_errors=True)
        run(IMAGES, *options, "--method=embedding", f"--set=cache={work / 'cache'}", "--out", out)
        table = lessons(work, out, WORDS)
        later = table[table["round"] > 0]
        pairs = list(zip(later["estimate tags"], later["fit tags"], strict=True))
        row(
            f"{name}: mAP before a round, of the estimate, of the fit",
            *later[["before", "estimate", "fit"]].mean(),
        )
        row("tags that both have", sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs))
        f1 = table.pivot(index="round", columns="word", values="f1")
        row("F1 at first, and after 48 and 96 answers", *f1.mean(axis=1)[[0, 4, 8]])
        stops = table[table.moving.eq(False)].groupby("word").first()
        then = 12 * stops["round"].mean(), stops.f1.mean(), f1.loc[8, stops.index].mean()
        row("words told to stop; at answers; F1 then; after 96", len(stops), *then)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(sys.argv[2] if sys.argv[2:] else scratch).absolute()).mkdir(exist_ok=True)
        {"size": size, "cold": cold, "kills": kills, "teaching": teach}[sys.argv[1]](folder)
