"""Bursts: shots so alike that testing on one after learning from another would prove nothing."""

from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from datetime import datetime
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image
from scipy.cluster.hierarchy import DisjointSet

from tagloom.errors import TagloomError
from tagloom.inputs.content import photo_of
from tagloom.inputs.images import FORMATS
from tagloom.inputs.previews import glimpse
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks, thread_map
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.vision.region_growing import to_lab

ALIKE = 0.82  # the cosine between two layouts from which they are one scene
SECONDS, ALIKE_IF_CLOSE = 5, 0.25  # shots this close in time need be less alike
WINDOWS = list(product((5, 3, 7), repeat=2))  # the middle of a 32 × 32 copy first, then shifted ones
NEIGHBOURS = 6
REACH = 2000  # images are compared with so many on either side in the order of their paths
LARGEST_SHARE = 0.1  # no burst grows beyond this share of the images, or ten
Link = tuple[float, str, str]  # minus the likeness of two images


def find_bursts(
    files: Mapping[str, Path], labels: Mapping[str, Set[int]], memory: Path | None
) -> dict[str, str]:
    """Map each content id to one member of its burst. `memory` remembers what was seen of each.

    Only images that share one of their `labels` are joined: no others can flatter each other.
    """
    images = sorted(files, key=lambda image: str(files[image]))
    bursts, most = DisjointSet(images), max(10, LARGEST_SHARE * len(images))
    copies: dict[str, str] = {}
    for image in images:  # copies of a photo that are turned differently
        bursts.merge(copies.setdefault(photo_of(image), image), image)
    for _, one, other in _remembered_links(files, images, memory):
        if labels[one] & labels[other] and bursts.subset_size(one) + bursts.subset_size(other) <= most:
            bursts.merge(one, other)
    return {image: min(burst) for burst in bursts.subsets() for image in burst}


def _remembered_links(files: Mapping[str, Path], images: list[str], memory: Path | None) -> list[Link]:
    known: dict[str, tuple[float, np.ndarray]] = {}
    with suppress(OSError, TagloomError):
        if memory and (file := Artifact(memory)).get("images") == images:
            return file.get("links")
        if memory:
            known = dict(
                zip(file.get("images"), zip(file.get("times"), file.get("layouts"), strict=True), strict=True)
            )
    sketches = thread_map(lambda image: known.get(image) or _sketch(files[image]), images)
    times, layouts = map(np.array, zip(*sketches, strict=True))
    links = sorted(_links(images, times, layouts))
    if memory:
        save(memory, {"images": images, "links": links, "times": times, "layouts": layouts})
    return links


def _links(images: list[str], times: np.ndarray, layouts: np.ndarray) -> Iterator[Link]:
    middles = layouts[:, 0].astype(np.float32)
    for part in blocks(len(images), 128):
        others = slice(max(0, part.start - REACH), part.stop + REACH)
        likeness = (layouts[part].astype(np.float32).swapaxes(0, 1) @ middles[others].T).max(axis=0)
        likeness[np.abs(times[part, None] - times[others]) <= SECONDS] += ALIKE - ALIKE_IF_CLOSE
        for row in np.flatnonzero((likeness >= ALIKE).sum(axis=1) > 1):
            near = np.flatnonzero(likeness[row] >= ALIKE)
            for other in near[np.argsort(-likeness[row, near], kind="stable")[: NEIGHBOURS + 1]]:
                strength = round(float(likeness[row, other]), 4)
                yield -strength, images[part.start + row], images[others.start + other]


def time_taken(file: Path) -> float:
    """Return when a picture was taken, in seconds, or NaN if that is unknown."""
    with (
        suppress(OSError, ValueError, KeyError, TypeError, Image.DecompressionBombError),
        Image.open(file, formats=FORMATS) as image,
    ):
        stamp = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return (datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S") - datetime(2000, 1, 1)).total_seconds()
    return np.nan


def _sketch(file: Path) -> tuple[float, np.ndarray]:
    """When the picture was taken, and its layout as seen through each of `WINDOWS`."""
    small = np.zeros((32, 32, 3), np.float32)
    with suppress(OSError, TagloomError):
        small = to_lab(cv2.resize(glimpse(file, 96), (32, 32), interpolation=cv2.INTER_AREA))
    # Broad gradients, and bands of sky over ground, are common to many scenes and are taken out.
    detail = cv2.GaussianBlur(small, (0, 0), 1.6) - cv2.GaussianBlur(small, (0, 0), 4)
    layouts = np.array([detail[y : y + 22 : 3, x : x + 22 : 3] for y, x in WINDOWS])
    layouts -= 0.8 * layouts.mean(axis=2, keepdims=True)
    return time_taken(file), unit((layouts * [1, 2, 2]).reshape(len(WINDOWS), -1)).astype(np.float16)
