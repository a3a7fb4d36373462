"""Which files `tagloom tag --out` may replace: its own earlier tables, and nothing else."""

import csv
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from markupsafe import escape

from tagloom.config.saved import saved_config
from tagloom.errors import TagloomError
from tagloom.pipeline.folders import STATE
from tagloom.planning.claims import claimed

HEADER, SCORE = ["image", "labels"], "score: "


def check_output(out: Path, model: Path, examples: Collection[str]) -> None:
    """Refuse a label file, a review or a run's output. `examples` are the model's training images."""
    file = out.resolve()
    around, own = _runs(file.parents), _runs([model.resolve(), *model.resolve().parents[:2]])
    if any(_is_kept_for(run, file) for run in around):
        problem = "is a name that a run keeps for its own results and reviews"
    elif not file.exists():
        return
    elif any(_is_label_file(run, file) for run in {*own, *around}):
        problem = "is the label file of a run"
    elif (images := _images_in(file)) is None:
        problem = "exists, and is not a table that `tagloom tag` wrote"
    elif not own and set(images) <= set(examples) and 2 * len(images) > len(examples):
        problem = "lists only images that the model learned from, and may be its label file"
    else:
        return
    raise TagloomError(f"{out} {problem}. Choose another --out.")


def _runs(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if (folder / STATE).is_dir()]


def _is_kept_for(run: Path, file: Path) -> bool:
    is_review = file.parent == run and file.match("review*")
    return is_review or any(file == run / name for name in claimed(run))


def _is_label_file(run: Path, file: Path) -> bool:
    try:
        config = saved_config(run)
    except TagloomError:  # earlier versions saved no settings, but their reports name the label file
        report = run / "report.html"
        return report.is_file() and f" labels from {escape(file.name)} · ".encode() in report.read_bytes()
    labels = run / "demo/labels.csv" if config.images is None else config.labels
    return isinstance(labels, Path) and labels.exists() and labels.samefile(file)


def _images_in(file: Path) -> list[str] | None:
    """List a table's images if it is laid out exactly as `tag` writes it."""
    with suppress(UnicodeDecodeError, csv.Error), file.open(encoding="utf-8", newline="") as stream:
        header = next(csv.reader([line := stream.readline()]), [])
        is_ours = header[:2] == HEADER and all(name.startswith(SCORE) for name in header[2:])
        if is_ours and line.startswith(",".join(HEADER)) and not line.endswith("\r\n"):
            rows = list(csv.reader(stream))
            images = [row[0] for row in rows if len(row) == len(header)]
            plain = [image for image in images if not image.startswith("'")]  # an escape changes the order
            if len(images) == len(rows) and plain == sorted(set(plain)):
                return images
    return None
