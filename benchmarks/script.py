"""A method as a programmer's script: files to best labels in one process, with no calibration or report.

python script.py METHOD IMAGES LABELS RESULT [--peer]
"""

import csv
import os
import sys
import warnings
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import CORES
from joblib import parallel_config

from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.inputs.content import content_id
from tagloom.labels import Labels
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.rows import Rows, stack

os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
warnings.simplefilter("ignore")
method, images, label_file, result, *peer = sys.argv[1:]
if peer:
    from peers import STAND_INS

    for target, stand_in in STAND_INS[method].items():
        patch(f"tagloom.{target}", stand_in).start()

chain = chain_of(load_config(overrides=[("evaluation.bursts", False)]), method)
rows = list(csv.DictReader(Path(label_file).read_text().splitlines())) if method != "faces" else []
paths = [Path(images, row["image"]) for row in rows] or sorted(Path(images).iterdir())
files = {content_id(path): path for path in paths}
stored, models = {}, {}


def extract(name, part):
    return Batch(chain, part, stored, {}).rows(name, files)


def in_processes(name):
    """scikit-image holds the interpreter's lock, so threads would not do it justice."""
    with parallel_config(n_jobs=1), get_context("fork").Pool(CORES) as pool:
        parts = pool.starmap(
            extract, [(name, part.tolist()) for part in np.array_split(list(files), 8 * CORES)]
        )
    regions = [own for part in parts for own in part.outputs["value"]]
    return Rows([image for part in parts for image in part.images], {"value": stack(regions)})


with parallel_config("threading", n_jobs=CORES):
    for name, node in chain.items():
        node.instance.prepare()
        if node.kind == "image":
            forked = peer and node.instance.stage == "segment"
            stored[name] = in_processes(name) if forked else extract(name, list(files))
    if method == "faces":
        faces = Batch(chain, list(files), stored, {})["measure"]
        chain[FINAL].instance.fit(chain[FINAL].instance.estimator(), None, faces)
        Path(result).write_text(str(len(faces) / len(files)))
        sys.exit()

    ids = dict(zip(files.values(), files, strict=True))
    names = sorted({row["labels"] for row in rows})
    train, test = (
        {
            ids[p]: names.index(r["labels"])
            for p, r in zip(paths, rows, strict=True)
            if r["split"] == side and p in ids
        }
        for side in ("train", "test")
    )
    labels = Labels(list(train), names, np.eye(len(names), dtype=np.int8)[list(train.values())])
    batch = Batch(chain, labels.images, stored, models)
    for name, node in chain.items():
        if node.kind == "fitted" and name != FINAL:
            models[name] = node.instance.estimator()
            node.instance.fit(models[name], labels, *(batch[read] for read in node.reads))
    batch, last = Batch(chain, list(test), stored, models), chain[FINAL]
    scores = sum(batch[read] for read in last.reads[: None if last.settings["blend"] else 1])
    Path(result).write_text(str(np.mean(scores.argmax(axis=1) == list(test.values()))))
