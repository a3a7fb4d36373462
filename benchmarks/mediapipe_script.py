"""The peer of `faces`: MediaPipe's own face mesh, and k-means. It runs in an environment of its own.

python mediapipe_script.py IMAGES RESULT CORES
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from sklearn.cluster import KMeans

RIGHT_EYE = [33, 159, 133, 145]


def eyes(files):
    with FaceMesh(static_image_mode=True, max_num_faces=10, refine_landmarks=True) as mesh:
        found = (
            mesh.process(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)).multi_face_landmarks for file in files
        )
        return [[(f[0].landmark[n].x, f[0].landmark[n].y) for n in RIGHT_EYE] for f in found if f]


files, cores = sorted(Path(sys.argv[1]).iterdir()), int(sys.argv[3])
with ThreadPoolExecutor(cores) as pool:
    points = np.concatenate(list(pool.map(eyes, [files[start::cores] for start in range(cores)])))
KMeans(4).fit(np.linalg.norm(points[:, :2] - points[:, 2:], axis=2))
Path(sys.argv[2]).write_text(str(len(points) / len(files)))
