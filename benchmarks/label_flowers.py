"""Write label files for Oxford's flower sets, with their official splits.

python label_flowers.py 17 IMAGES datasplits.mat OUT_PREFIX
python label_flowers.py 102 IMAGES setid.mat imagelabels.mat OUT_PREFIX
"""

import sys
from pathlib import Path

from scipy.io import loadmat

from tagloom.inputs.tables import write_csv

kind, images, *files, prefix = sys.argv[1:]
paths = {
    int(path.stem[6:]): path.relative_to(images).as_posix() for path in Path(images).rglob("image_*.jpg")
}
splits = loadmat(files[0])
if kind == "17":
    classes, tests = ({n: (n - 1) // 80 + 1 for n in paths}, {f"-{i}": splits[f"tst{i}"] for i in (1, 2, 3)})
else:
    classes, tests = dict(enumerate(loadmat(files[1])["labels"][0], start=1)), {"": splits["tstid"]}
for suffix, test in tests.items():
    rows = (
        (path, f"flower {classes[n]}", "test" if n in test else "train") for n, path in sorted(paths.items())
    )
    write_csv(Path(f"{prefix}{suffix}.csv"), ["image", "labels", "split"], rows)
