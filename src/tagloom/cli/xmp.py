"""`tagloom xmp`: put kept tags into photos' keywords, and take them out again."""

from collections import defaultdict
from pathlib import Path

import click
from joblib import parallel_config
from pyarrow import parquet

from tagloom.errors import TagloomError
from tagloom.inputs.reviews import read_reviews
from tagloom.inputs.scan import scan
from tagloom.keywords.journal import journal_paths, labels_written
from tagloom.keywords.photos import Library
from tagloom.keywords.writing import Problems, apply_edits, plan_edits, undo
from tagloom.labels import YES
from tagloom.pipeline.folders import method_folder
from tagloom.planning.jobs import HASHES, STATE
from tagloom.planning.locking import lock_folder
from tagloom.search.index import Index


def write(folder: Path, method: str | None, embed: bool, dry_run: bool) -> None:
    """Write the method's kept tags, and those accepted in a review."""
    results = method_folder(folder, method)
    if not (results / "scores.parquet").is_file():
        raise TagloomError(f"{results} holds no tags.")
    out, index = results.absolute().parent, Index(results)
    if not index.root.is_dir():
        raise TagloomError(f"The images folder {index.root} is not there. Is its drive connected?")
    lock_folder(out)
    with parallel_config("threading", n_jobs=-1):
        manifest = scan(index.root, out / HASHES)

    tags = defaultdict(list)
    kept = parquet.read_table(
        results / "scores.parquet", columns=["image", "label"], filters=[("kept", "=", True)]
    )
    answers = (
        dict.fromkeys(zip(*kept.to_pydict().values(), strict=True), YES) | read_reviews(out, manifest)[0]
    )
    for (image, label), answer in answers.items():
        if answer == YES:
            tags[image].append(label)
    # A TIFF that we wrote into has a new content id, but is the same picture.
    scored = dict(zip(index.paths, index.ids, strict=True)) | {
        i: manifest.ids.get(i, "") for i in labels_written(out) if i.lower().endswith((".tif", ".tiff"))
    }
    problems = [
        (image, "it has gone or changed since the run")
        for image in tags
        if manifest.ids.get(image, "gone") != scored.get(image)
    ]
    for image, _ in problems:
        del tags[image]

    edits, unreadable = plan_edits(Library(manifest), tags, out, embed)
    for edit in edits if dry_run else ():
        click.echo(f"{edit.file}\t{'|'.join(edit.labels)}")
    failed = apply_edits(index.root, edits, out) if edits and not dry_run else []
    _finish(
        f"{'Would add' if dry_run else 'Added'} keywords to {len(edits) - len(failed):,} files.",
        problems + unreadable + failed,
    )


def take_back(folder: Path, dry_run: bool) -> None:
    """Undo every write that was made from this folder, by whichever method."""
    if not (folder / STATE).is_dir() and not journal_paths(folder):
        raise TagloomError(f"{folder} is not the output folder of a run.")
    lock_folder(folder)
    results = list(undo(folder, dry_run))
    for edit, problem in results if dry_run else ():
        click.echo(f"{edit.file}\t{problem or '|'.join(edit.labels)}")
    done = {edit.file for edit, problem in results if not problem}
    problems = [(edit.file, problem) for edit, problem in results if problem]
    _finish(f"{'Would remove' if dry_run else 'Removed'} our keywords from {len(done):,} files.", problems)


def _finish(summary: str, problems: Problems) -> None:
    for file, reason in problems:
        click.echo(f"Left {file} as it was: {reason}", err=True)
    click.echo(summary)
    if problems:
        raise TagloomError(f"{len(problems):,} files were left as they were.")
