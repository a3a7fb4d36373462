"""Keywords against ExifTool, and at the size of a library.

python keywords.py samples FOLDER    any folder of real image files, which is copied and left as it is
python keywords.py size [FOLDER]     50,000 photos; with a FOLDER, the files stay
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import CORES, process, row, run
from scale import derive

from tagloom.inputs.scan import scan
from tagloom.keywords import syncing
from tagloom.keywords.embedding import with_packet
from tagloom.keywords.fields import FLAT, labels_in
from tagloom.keywords.places import is_sidecar, place_of, read_metadata
from tagloom.keywords.xmp import Packet

TAGLOOM = [sys.executable, "-m", "tagloom"]
ORACLE = {
    "XMP-dc:Subject": "dc:subject",
    "XMP-lr:HierarchicalSubject": "lr:hierarchicalSubject",
    "XMP-digiKam:TagsList": "digiKam:TagsList",
    "IPTC:Keywords": "IPTC",
    "IFD0:XPKeywords": "XPKeywords",
}


def exiftool(folder):
    command = ["exiftool", "-j", "-G1", "-r", "-ext", "*", "-sep", "\n", "--System:all", "."]
    found = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    return {tags.pop("SourceFile")[2:]: tags for tags in found}


def samples(source, work):
    photos = Path(shutil.copytree(source, work / "photos"))
    manifest, before = scan(photos), exiftool(photos)
    files = [*manifest.ids, *(raw for raws in manifest.twins.values() for raw in raws), *manifest.sidecars]
    keyworded, differing = 0, []
    for file in files:
        theirs = {
            field: str(before[file][tag]).split(";" if field == "XPKeywords" else "\n")
            for tag, field in ORACLE.items()
            if tag in before[file]
        }
        keyworded += bool(labels_in(theirs))
        try:
            ours = labels_in(place_of(read_metadata(photos, file), is_sidecar(file)).fields)
        except ValueError as error:
            ours = str(error)
        if ours != labels_in(theirs):
            differing.append(f"{file}: {ours} against {labels_in(theirs)}")
    row("files; with keywords; read differently", len(files), keyworded, len(differing))
    print(*differing, sep="\n")

    stored = {path: path.read_bytes() for path in photos.rglob("*") if path.is_file()}
    predictions = {photo: {"Birds > Heron": 1.0} for photo in manifest.copies}
    for embed in (False, True):
        (out := work / f"out-{embed}").mkdir()
        writer = syncing.write(out, [photos], predictions, ["Birds > Heron"], syncing.Choice(), embed, False)
        written = exiftool(photos)
        seen = sum(
            "Birds|Heron" in str(written[edit.file].get("XMP-lr:HierarchicalSubject"))
            for edit in writer.edits
        )
        syncing.undo(out, photos, False, False)
        after, left = exiftool(photos), writer.problems | writer.spared
        changed = [file for file in before.keys() | after.keys() if before.get(file) != after.get(file)]
        unequal = [
            str(path.relative_to(photos)) for path, content in stored.items() if path.read_bytes() != content
        ]
        counts = len(writer.edits), seen, len(left), len(changed), len(unequal)
        row(
            f"embed={embed}: written; seen by ExifTool; left; after undo, changed to it; in any byte", *counts
        )
        print(left, changed, unequal)


def size(work):
    """One crop in ten has its keywords inside. Then the same photos, with a label file that names them all."""
    images, out = work / "images", work / "out"
    if not images.exists():
        derive(work)
        for image, labels in pd.read_csv(work / "labels.csv").dropna().values[:, :2]:
            if image.startswith("0/"):
                (packet := Packet(None)).add(FLAT, labels.split("|"))
                (images / image).write_bytes(with_packet((images / image).read_bytes(), bytes(packet)))

    def update(name):
        row(name, *sorted(process(*TAGLOOM, "update", "--in", out, "--cores", CORES)[0] for _ in range(3)))

    run(images, "--labels=keywords", "--out", out)
    update("update with nothing new, s")
    best = pd.read_parquet(out / "tags.parquet").query("source == 'predicted'").groupby("image").score.max()
    for options in (["--min-score", best.nlargest(10_000).iloc[-1].item()], []):
        seconds = process(*TAGLOOM, "xmp", "write", "--in", out, *options)
        row("write: sidecars now, s, MB", len(list(images.rglob("*.xmp"))), *seconds)
        update("update after it, s")
    row("write with nothing new: s, MB", *process(*TAGLOOM, "xmp", "write", "--in", out))
    row("undo: s, MB", *process(*TAGLOOM, "xmp", "undo", "--in", out))
    cache, out = out / ".tagloom/cache", work / "labelled"
    run(
        images, "--labels", work / "labels.csv", "--method=embedding", "--out", out, "--set", f"cache={cache}"
    )
    update("update with every photo in a label file, s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "samples":
            samples(Path(sys.argv[2]), Path(folder))
        else:
            size(Path(sys.argv[2] if sys.argv[2:] else folder))
