"""The peer of `camera.py`: files to best labels by Pillow, OpenVINO and scikit-learn, with nothing of tagloom's.

python stock_script.py IMAGES LABELS RESULT CORES MODEL.xml
"""

import csv
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

sys.modules["openvino_telemetry"] = None  # OpenVINO then sends no usage figures
import openvino  # noqa: E402

images, label_file, result, cores, network = sys.argv[1:]
settings = {"NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores}
model, own = openvino.Core().compile_model(network, "CPU", settings), threading.local()
size = tuple(model.input().shape)[:1:-1]
mean, deviation = 255 * np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def embed(file):
    with Image.open(file) as photo:
        photo.draft("RGB", size)
        pixels = np.asarray(ImageOps.exif_transpose(photo).resize(size, Image.Resampling.BICUBIC))
    if not hasattr(own, "request"):
        own.request = model.create_infer_request()
    own.request.start_async({0: np.ascontiguousarray(((pixels - mean) / deviation).transpose(2, 0, 1)[None])})
    own.request.wait()
    tokens = own.request.get_output_tensor(0).data[0]
    return normalize([tokens[0], tokens[1:].mean(axis=0)]).ravel()


files = sorted(Path(images).iterdir())
with ThreadPoolExecutor(2 * int(cores)) as pool:  # so that some can wait for the disk
    vectors = dict(zip((file.name for file in files), pool.map(embed, files), strict=True))
given = {row["image"]: row["labels"] for row in csv.DictReader(Path(label_file).read_text().splitlines())}
learner = RidgeClassifier(0.1).fit([vectors[name] for name in given], list(given.values()))
guesses = learner.predict(list(vectors.values())).tolist()
Path(result).write_text(json.dumps(dict(zip(vectors, guesses, strict=True))))
