"""The demo collection: seeded collages of the sample photographs that come with scikit-image."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from tagloom.inputs.tables import write_csv
from tagloom.labels import SEPARATOR

SIZE = (288, 192)
# label -> the photograph, and the box round its subject or the tint for a grey texture
SUBJECTS = {
    "astronaut": ("astronaut", (20, 10, 380, 370)),
    "cat": ("chelsea", (90, 0, 390, 300)),
    "coffee": ("coffee", (90, 10, 480, 400)),
    "coins": ("coins", (40, 10, 320, 290)),
    "rocket": ("rocket", (170, 110, 480, 420)),
}
BACKGROUNDS = {
    "bricks": ("brick", "#b5583c"),
    "grass": ("grass", "#4f9a3a"),
    "gravel": ("gravel", "#8d8a84"),
    "night sky": ("hubble_deep_field", None),
}


def make_demo(folder: Path, count: int = 240, labelled: int = 180, seed: int = 0) -> None:
    """Write `images/` and `labels.csv`. Each collage is one or two subjects on a background."""
    from skimage import data

    def photograph(name: str) -> Image.Image:
        return Image.fromarray(getattr(data, name)())

    subjects = {k: photograph(name).convert("RGB").crop(box) for k, (name, box) in SUBJECTS.items()}
    backgrounds = {
        label: ImageOps.colorize(photograph(name), "black", "white", tint) if tint else photograph(name)
        for label, (name, tint) in BACKGROUNDS.items()
    }
    (folder / "images").mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        labels = [str(random.choice(list(backgrounds)))]
        collage = _random_crop(backgrounds[labels[0]], SIZE, random)
        for half in random.permutation(2)[: random.integers(1, 3)]:
            labels.append(str(random.choice([name for name in subjects if name not in labels])))
            side = int(random.integers(90, SIZE[0] // 2))
            left = half * SIZE[0] // 2 + random.integers(SIZE[0] // 2 - side + 1)
            corner = int(left), int(random.integers(SIZE[1] - side))
            collage.paste(_random_crop(subjects[labels[-1]], (side, side), random), corner, _disc(side))
        name = f"collage-{number:03}.jpg"
        collage.save(folder / "images" / name, quality=90)
        rows.append([name, SEPARATOR.join(labels)])
    write_csv(folder / "labels.csv", ["image", "labels"], rows[:labelled])


def _random_crop(image: Image.Image, size: tuple[int, int], random: np.random.Generator) -> Image.Image:
    scale = random.uniform(0.7, 1) * min(image.width / size[0], image.height / size[1])
    width, height = size[0] * scale, size[1] * scale
    left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
    crop = image.resize(size, box=(left, top, left + width, top + height))
    return ImageOps.mirror(crop) if random.random() < 0.5 else crop


def _disc(side: int) -> Image.Image:
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).ellipse((3, 3, side - 3, side - 3), fill=255)
    return mask.filter(ImageFilter.GaussianBlur(1.5))
