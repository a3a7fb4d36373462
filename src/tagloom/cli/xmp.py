"""`tagloom xmp`: bring photos' keywords in step with the tags that hold, and take ours out again."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from joblib import parallel_config

from tagloom.errors import TagloomError, some
from tagloom.files import changing_nothing
from tagloom.keywords import syncing
from tagloom.keywords.journal import Journal, journal_paths
from tagloom.keywords.writing import Edit, Writer
from tagloom.pipeline.awaited import older_note
from tagloom.pipeline.folders import STATE, method_folder
from tagloom.planning.locking import lock_folder
from tagloom.record import store
from tagloom.search.index import Index


def write(
    folder: Path,
    method: str | None,
    embed: bool,
    dry_run: bool,
    only: Sequence[str],
    ignore: Sequence[str],
    min_score: float,
) -> None:
    """Write a method's accepted and predicted tags, and take back those that were rejected."""
    results = method_folder(folder, method)
    if not (results / "scores.parquet").is_file():
        raise TagloomError(f"{results} holds no tags.")
    out, index = results.absolute().parent, Index(results)
    lock_folder(out)
    if older := older_note(out):
        click.echo(older, err=True)
    predictions, choice = syncing.read_predictions(results), syncing.Choice(only, ignore, min_score)
    with parallel_config("threading", n_jobs=-1), changing_nothing(dry_run):
        writer = syncing.write(out, index.folders, predictions, index.labels, choice, embed, dry_run)
    if gone := len(predictions.keys() - writer.library.manifest.copies.keys()):
        click.echo(
            f"Note: {gone:,} tagged photos have gone, or their pictures changed, since the run.", err=True
        )
    added, taken = (sum(bool(getattr(edit, name)) for edit in writer.edits) for name in ("added", "taken"))
    summary = f"{'Would add' if dry_run else 'Added'} keywords to {added:,} files."
    if taken:
        summary += f" {'Would take' if dry_run else 'Took'} keywords of ours back from {taken:,} files."
    if copied := sum(not (edit.added or edit.taken) for edit in writer.edits):
        summary += (
            f" {'Would update' if dry_run else 'Updated'} our copies of your keywords in {copied:,} files."
        )
    _finish([writer], summary, dry_run)


def take_back(folder: Path, embed: bool, dry_run: bool) -> None:
    """Undo every write that was made from this folder, by whichever method."""
    if not ((folder / STATE).is_dir() or (folder / store.FILE).is_file() or journal_paths(folder)):
        raise TagloomError(f"{folder} is not the output folder of a run.")
    lock_folder(folder)
    with parallel_config("threading", n_jobs=-1), changing_nothing(dry_run):
        writers = [syncing.undo(folder, root, embed, dry_run) for root in _roots(folder)]
    count = sum(len(writer.edits) for writer in writers)
    _finish(
        writers,
        f"{'Would remove' if dry_run else 'Removed'} our keywords from {count:,} files.",
        dry_run,
        undoing=True,
    )


def _roots(out: Path) -> list[Path]:
    """Return the folders that were written to. One that has been moved is found by the latest run."""
    with store.open_record(out) as record:
        written = {
            *map(Path, record.fact("roots", ())),
            *(Journal.load(path).root for path in journal_paths(out)),
        }
    roots = {root for root in written if root.is_dir()}
    with suppress(TagloomError, OSError):
        roots.update(filter(Path.is_dir, Index(method_folder(out, None)).folders) if written else ())
    for root in sorted(written - roots):
        if not roots:
            raise TagloomError(
                f"The images folder {root} is not there. Connect its drive or, if it has moved, run again on it."
            )
        click.echo(f"Note: keywords were also written to {root}, which is not there now.", err=True)
    return sorted(root for root in roots if roots.isdisjoint(root.parents))


def _finish(writers: list[Writer], summary: str, dry_run: bool, undoing: bool = False) -> None:
    for writer in writers:
        for edit in writer.edits if dry_run else ():
            click.echo("\t".join([edit.file, *_changes(edit, undoing)]))
        notes = {
            "cannot hold keywords. Theirs are in sidecars, which Lightroom ignores": writer.not_embedded,
            "hold keywords of ours that your program copied there. They do not count as yours, and --embed "
            "removes them from JPEG, TIFF, DNG and PNG": writer.with_copies,
        }
        for note, files in notes.items():
            if files:
                click.echo(f"Note: these originals {note}: {some(files, 3)}.", err=True)
        for file, reason in (writer.spared | writer.problems).items():
            click.echo(f"Left {file} as it was: {reason}", err=True)
    click.echo(summary)
    if left := sum(len(writer.problems) for writer in writers):
        raise TagloomError(f"{left:,} files could not be changed.")


def _changes(edit: Edit, undoing: bool) -> list[str]:
    """The cells of a dry run's line: the labels to add and then any to take back, or for undo those alone."""
    taken = ["|".join(edit.taken)] if edit.taken else []
    return taken if undoing else ["|".join(edit.added), *taken]
