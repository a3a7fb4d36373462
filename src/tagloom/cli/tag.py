"""`tagloom tag`: apply a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from joblib import cpu_count, parallel_config

from tagloom.cli.progress import progress
from tagloom.cli.tag_output import HEADER, SCORE, check_output
from tagloom.errors import TagloomError, some
from tagloom.inputs.scan import scan
from tagloom.inputs.tables import write_csv
from tagloom.labels import SEPARATOR
from tagloom.pipeline.model import Model


def tag(
    images: Sequence[Path],
    model: Path,
    out: Path,
    method: str | None,
    cores: int | None,
    scores: bool,
    device: str,
) -> None:
    """Write each usable image's kept tags, and name the files that were skipped."""
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise TagloomError(f"--out must name a .csv file, not {out}.")
    loaded = Model.load(model, method, device)
    check_output(out, model, loaded.examples.values())
    tags: dict[str, list[str]] = {}
    reasons: dict[str, str] = {}
    chances: dict[str, Any] = {}
    with progress() as show, parallel_config("threading", n_jobs=cores or cpu_count()):
        manifest = scan(images)
        files = manifest.files
        loaded.recognise((image, manifest.root / path) for path, image in manifest.ids.items())
        for rows in loaded.decide(files):
            tags |= loaded.kept_tags(rows)
            reasons |= rows.skipped
            chances |= zip(rows.images, rows.outputs.get("score", ()), strict=True) if scores else ()
            show(f"{len(tags):,} images tagged", (len(tags) + len(reasons)) / len(files))

    skipped = manifest.skipped | {p: reasons[i] for p, i in manifest.ids.items() if i in reasons}
    for path, reason in sorted(skipped.items()):
        click.echo(f"Skipped {path}: {reason}", err=True)
    if not tags:
        raise TagloomError(f"No image in {some(map(str, images))} could be read.")
    found = {path: tags[image] for path, image in manifest.ids.items() if image in tags}
    lines = (
        (path, SEPARATOR.join(kept), *map("{:.5f}".format, chances.get(manifest.ids[path], ())))
        for path, kept in found.items()
    )
    write_csv(out, HEADER + [SCORE + label for label in loaded.labels if scores], lines)
    click.echo(
        f"{sum(map(bool, found.values())):,} of {len(found):,} images tagged, {len(skipped):,} skipped: {out}"
    )
