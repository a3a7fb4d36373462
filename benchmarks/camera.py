"""From cold camera-sized JPEGs to tags, beside a script of stock parts: `python camera.py [PHOTOS [FOLDER]]`.

The photos are those of Flowers-102, enlarged to 12 or 24 megapixels, with grain and a preview as from a camera.
A quarter are labelled. In a FOLDER they stay for the next time. Files are dropped from memory as Linux does it.
"""

import io
import os
import struct
import sys
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from harness import CORES, DATA, RUN, accuracy, interfaces, process, row
from PIL import Image

from tagloom.parallel import thread_map

SIZES, EACH, GRAIN = [(4242, 2828), (6000, 4000)], 40, 4.5
HERE = Path(__file__).parent


@cache
def grain(size):
    return np.random.default_rng(0).normal(0, GRAIN, (*size[::-1], 1)).astype(np.int8).repeat(3, axis=2)


def exif_with(preview):
    """An empty first directory, and a second that points to the preview."""
    preview.save(stream := io.BytesIO(), "JPEG")
    entries = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 44, 514, 4, 1, stream.tell(), 0)
    return b"Exif\0\0II*\0" + struct.pack("<IHI", 8, 0, 14) + entries + stream.getvalue()


def enlarge(source, target, size):
    if not target.exists():
        photo = Image.open(source).convert("RGB")
        large = cv2.add(cv2.resize(np.asarray(photo), size), grain(size), dtype=cv2.CV_8U)
        Image.fromarray(large).save(target, quality=93, exif=exif_with(photo.resize((160, 107))))


def collection(work, count):
    """Return the folder, the label file, and the true labels of the other photos."""
    classes = defaultdict(list)
    for file in sorted(DATA.glob("flowers102/*/[0-9]*/*.jpg")):
        classes[f"flower {file.parent.name}"].append(file)
    chosen = [(label, file) for label, own in classes.items() if len(own) >= EACH for file in own[:EACH]][
        :count
    ]
    truth = pd.Series({f"{n:04}.jpg": label for n, (label, _) in enumerate(chosen)}, name="labels")
    (images := work / "images").mkdir(parents=True, exist_ok=True)
    thread_map(
        lambda n: enlarge(chosen[n][1], images / truth.index[n], SIZES[n // 4 % 2]), range(count), CORES
    )
    truth[::4].to_csv(work / "labels.csv", index_label="image")
    return images, work / "labels.csv", truth.drop(truth.index[::4])


def cold(images, *command):
    os.sync()
    for file in images.iterdir():
        with file.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return process(*command)[0]


def ways(images, labels, out):
    """Yield each way's name and command. It leaves its result at `out / name`."""
    from runtimes import openvino_file

    for form in ("int8", "float"):
        name, network = f"OpenVINO, {form}", openvino_file("fast", form)
        yield name, [sys.executable, HERE / "stock_script.py", images, labels, out / name, CORES, network]
    yield from interfaces("embedding", images, labels, out).items()


def main(count, work, out):
    images, labels, truth = collection(work, count)
    process(*RUN, "--method=embedding", "--out", out / "demo")  # so that nothing is compiled on the clock
    row("photos, mean MB", count, float(np.mean([file.stat().st_size for file in images.iterdir()]) / 1e6))
    row("way", "s", "accuracy")
    for name, command in ways(images, labels, out):
        seconds = cold(images, *command)
        row(name, seconds, f"{accuracy(out / name, 'embedding', truth):.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(
            int(sys.argv[1]) if sys.argv[1:] else 2000,
            Path([*sys.argv[2:], folder][0]).absolute(),
            Path(folder),
        )
