"""A method through the library, from files to best labels: `python script.py METHOD IMAGES LABELS RESULT CORES`."""

import csv
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import parallel_config

import tagloom

method, images, labels, result, cores = sys.argv[1:]
files = sorted(Path(images).iterdir())
if method == "faces":
    with ThreadPoolExecutor(int(cores)) as pool:
        found = pool.map(lambda file: tagloom.find_faces(tagloom.read_image(file, 2048)), files)
        best = dict(zip(files, map(len, found), strict=True))
else:
    given = {
        Path(images, row["image"]): row["labels"]
        for row in csv.DictReader(Path(labels).read_text().splitlines())
    }
    with parallel_config("threading", n_jobs=int(cores)):
        model = tagloom.fit_model(given, method)
        best = model.predict_proba([file for file in files if file not in given]).idxmax(axis=1)
Path(result).write_text(json.dumps({Path(file).name: label for file, label in best.items()}))
