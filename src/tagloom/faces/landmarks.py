"""The outlines of each face's eyes, nose and mouth."""

from typing import NamedTuple

import numpy as np

from tagloom.faces.crops import Cropper, Square
from tagloom.faces.detection import detect, same_face
from tagloom.faces.models import IRIS, MESH, run

# Indices into the face mesh. The person's right eye is on the image's left. Corners are (outer, inner).
RIGHT_CORNERS, LEFT_CORNERS, BROW, CHIN = (33, 133), (263, 362), 10, 152
NOSE = [168, 193, 245, 188, 174, 236, 198, 209, 49, 129, 64, 98, 97, 2,
        326, 327, 294, 358, 279, 429, 420, 456, 399, 412, 465, 417]  # fmt: skip
MOUTH = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
# Indices into the iris model's eye outline: from the outer corner along the upper lid, then the lower lid.
EYE = [0, *range(9, 16), *range(8, 0, -1)]
PART_OF_POINT = np.repeat(np.arange(4), [len(EYE), len(EYE), len(NOSE), len(MOUTH)])

EYE_SHIFTS = 0.03 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])  # as shares of the crop
LEAST_EYE_DISTANCE = 28  # pixels
MOST_TURN = 25  # degrees, sideways or up and down
PROBLEMS = ("", "too small to measure", "turned too far to measure", "partly outside the picture")


class Face(NamedTuple):
    """The landmarks of one face.

    Attributes
    ----------
    outline : ndarray of shape (78, 2), dtype float32
        Points (x, y) in pixels, in order round each part: 16 for the person's right eye, 16 for the
        left eye, 26 for the nose and 20 for the mouth. `PART_OF_POINT` gives the part of each point.
    problem : str
        Why the face should not be measured, or "" if it can be. A face may be too small (under 28
        pixels between the eyes), turned too far (over 25°), or partly outside the picture.
    """

    outline: np.ndarray
    problem: str


def find_faces(rgb: np.ndarray) -> list[Face]:
    """Find the faces in an image, and outline their eyes, nose and mouth.

    This runs MediaPipe's detector, face mesh and iris models, which are downloaded on first use.

    Parameters
    ----------
    rgb : ndarray of shape (height, width, 3), dtype uint8
        The sRGB image.

    Returns
    -------
    faces : list of Face
        The faces from left to right, including those that cannot be measured. Each is a named tuple of
        `outline` and `problem`.
    """
    height, width = rgb.shape[:2]
    cropper, faces, seen = Cropper(rgb), [], list[Square]()
    for square in detect(cropper, width, height):
        # The mesh is run again on a crop around its first result, to remove the effect of the detector's box.
        first = _mesh(cropper, square)
        second = first and _mesh(cropper, square := _frame(first[0]))
        if not second or any(same_face(square, other) for other in seen):
            continue
        seen.append(square)
        points, depths = second
        eyes = [_eye(cropper, points, corners) for corners in (RIGHT_CORNERS, LEFT_CORNERS)]
        outline = np.concatenate([*eyes, points[NOSE], points[MOUTH]])
        outline = np.column_stack([outline.real, outline.imag]).astype(np.float32)
        tests = [
            True,
            abs(eyes[0].mean() - eyes[1].mean()) < LEAST_EYE_DISTANCE,
            max(_turn(points, depths, RIGHT_CORNERS[0], LEFT_CORNERS[0]), _turn(points, depths, BROW, CHIN))
            > MOST_TURN,
            ((outline < 0) | (outline > (width, height))).any(),
        ]
        faces.append(Face(outline, PROBLEMS[np.flatnonzero(np.array(tests))[-1]]))
    return sorted(faces, key=lambda face: face.outline[:, 0].mean())


def _mesh(cropper: Cropper, square: Square) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the mesh's points and depths in pixels, or None if the mesh model finds no face."""
    values, presence = run(MESH, cropper.crop(square, 192), ["conv2d_21", "conv2d_31"])
    x, y, z = values.reshape(-1, 3).T / 192
    return (square.place(x + 1j * y), z * abs(square.across)) if presence[0] > 0 else None


def _frame(points: np.ndarray) -> Square:
    level = np.exp(1j * np.angle(points[LEFT_CORNERS[0]] - points[RIGHT_CORNERS[0]]))
    upright = points / level
    low, high = (complex(end(upright.real), end(upright.imag)) for end in (np.min, np.max))
    return Square((low + high) / 2 * level, 1.5 * max((high - low).real, (high - low).imag) * level)


def _eye(cropper: Cropper, points: np.ndarray, corners: tuple[int, int]) -> np.ndarray:
    """Outline one eye, as the mean over some crops. The model knows only right eyes, so a left one is mirrored."""
    outer, inner = points[list(corners)]
    mirror = -1 if corners == LEFT_CORNERS else 1
    across, outlines = 2.3 * (inner - outer) * mirror, []
    for shift in EYE_SHIFTS:
        square = Square((outer + inner) / 2 + shift * across, across)
        (values,) = run(IRIS, cropper.crop(square, 64)[:, ::mirror], ["output_eyes_contours_and_brows"])
        x, y, _ = values.reshape(-1, 3)[EYE].T / 64
        outlines.append(square.place(0.5 + mirror * (x - 0.5) + 1j * y))
    return np.mean(outlines, axis=0)


def _turn(points: np.ndarray, depths: np.ndarray, one: int, other: int) -> float:
    return abs(np.degrees(np.arctan2(depths[one] - depths[other], abs(points[one] - points[other]))))
