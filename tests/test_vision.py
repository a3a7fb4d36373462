import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from tagloom import grow_regions, paper_features, rich_features
from tagloom.vision.features import PAPER_FEATURES
from tagloom.vision.rich_features import RICH_FEATURES


def test_regions_follow_colour():
    image = np.zeros((60, 90, 3))
    image[:30], image[30:, :40], image[30:, 40:] = (40, 90, 220), (30, 160, 50), (230, 200, 40)
    noisy = (image + np.random.default_rng(0).normal(0, 6, image.shape)).clip(0, 255).astype(np.uint8)
    regions = grow_regions(noisy, min_area=0.1)
    assert [np.unique(part).tolist() for part in (regions[:26], regions[34:, 44:], regions[34:, :36])] == [
        [0],
        [1],
        [2],
    ]


def test_regions_are_connected_and_few():
    regions = grow_regions(data.coffee()[::4, ::4], max_regions=5)
    assert [ndimage.label(regions == number)[1] for number in range(regions.max() + 1)] == [1] * 5


@pytest.mark.parametrize(("angle", "texture"), [(0, 0), (45, 60), (90, None), (135, 120)])
def test_stripes_give_their_angle(angle, texture):
    y, x = np.mgrid[:96, :96]
    wave = np.sin((x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))) * 2 * np.pi / 8)
    image = np.repeat((127 + 100 * wave).astype(np.uint8)[..., None], 3, axis=2)
    features = paper_features(image)[0]
    assert PAPER_FEATURES[18 + features[18:].argmax()] == f"edge share at {angle}°"
    if texture is not None:
        assert PAPER_FEATURES[9 + features[9:18].argmax()] == f"medium texture at {texture}°"


@pytest.mark.parametrize(
    ("describe", "names", "true"),
    [
        (paper_features, PAPER_FEATURES, ["green-to-cyan hue", "vivid colour", "bright tone"]),
        (rich_features, RICH_FEATURES, ["light vivid green", "smooth light green"]),
    ],
)
def test_features_are_what_their_names_say(describe, names, true):
    image, regions = np.zeros((40, 400, 3), np.uint8), np.zeros((40, 400), np.uint8)
    image[:, 200:], regions[:, 200:] = (20, 220, 40), 1
    black, green = (dict(zip(names, row, strict=True)) for row in describe(image, regions))
    assert all(green[name] > 0.95 and black[name] < 0.05 for name in true)
