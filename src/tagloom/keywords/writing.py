"""Adding tags to sidecars and images, and taking them out again."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tagloom.errors import TagloomError
from tagloom.files import remove_leftovers, replacing
from tagloom.keywords.embedded import can_embed, read_embedded, with_packet
from tagloom.keywords.hierarchy import add_labels, has_label, remove_labels
from tagloom.keywords.journal import Edit, Journal, journal_paths, labels_written, next_journal_path
from tagloom.keywords.photos import Library
from tagloom.keywords.xmp import OURS, Packet

Problems = list[tuple[str, str]]  # file, reason


def plan_edits(
    library: Library, tags: Mapping[str, list[str]], out: Path, embed: bool
) -> tuple[list[Edit], Problems]:
    """Work out each change. A tag that is there, or was written before and since removed, is left out."""
    edits, problems, written = [], [], labels_written(out)
    for image, labels in tags.items():
        try:
            present, ours = library.keywords(image)
            edits += _edits(library, image, labels, present, ours | written.get(image, set()), embed)
        except (ValueError, OSError) as error:
            problems.append((image, str(error)))
    return edits, problems


def _edits(
    library: Library, image: str, labels: list[str], present: set[str], ours: set[str], embed: bool
) -> list[Edit]:
    # Ours that the user has kept still go to any file that lacks them, as after a write cut short.
    wanted = [label for label in labels if has_label(present, label) == (label in ours)]
    targets: dict[str, tuple[bool, str]] = {}  # file -> whether embedded, and the image file that it serves
    for file in library.files(image):
        inside = embed and can_embed(library.root / file)
        sidecars = library.sidecars(file) or (
            [] if inside else [library.new_sidecar(file, prefer_short=embed)]
        )
        targets |= dict.fromkeys(sidecars, (False, file)) | ({file: (True, file)} if inside else {})

    edits = []
    for target, (embedded, file) in targets.items():
        before, (inner, iptc) = _read(library.root / target, embedded), read_embedded(library.root / file)
        packet = Packet(inner if before is None else before)  # a new sidecar starts from what the image holds
        if new := [label for label in wanted if label not in packet.values(OURS) or before is None]:
            added = add_labels(packet, new, iptc)
            if added.keys() - {OURS}:
                edits.append(
                    Edit(
                        image=image,
                        file=target,
                        embedded=embedded,
                        labels=new,
                        added=added,
                        before=before,
                        after=bytes(packet),
                    )
                )
    return edits


def apply_edits(root: Path, edits: list[Edit], out: Path) -> Problems:
    """Record the edits, then make them."""
    journal, path, problems = Journal(root=root, edits=edits), next_journal_path(out), []
    journal.save(path)
    remove_leftovers(root / edit.file for edit in edits)
    for edit in edits:
        try:
            if _read(root / edit.file, edit.embedded) != edit.before:
                raise TagloomError("it has just been changed by another program")
            _write(root / edit.file, edit.embedded, edit.after)
        except (TagloomError, OSError) as error:
            problems.append((edit.file, str(error)))
    failed = {file for file, _ in problems}
    Journal(root=root, edits=[edit for edit in edits if edit.file not in failed], finished=True).save(path)
    return problems


def undo(out: Path, dry_run: bool) -> Iterator[tuple[Edit, str]]:
    """Take back every write, the latest first. Yield each edit with its problem, or with "".

    An edit that cannot be taken back now stays in its journal.
    """
    for path in reversed(journal_paths(out)):
        journal, left = Journal.load(path), []
        if not journal.root.is_dir():
            raise TagloomError(f"The images folder {journal.root} is not there. Is its drive connected?")
        for edit in journal.edits:
            try:
                if _take_back(journal, edit, dry_run):
                    yield edit, ""
            except (TagloomError, OSError) as error:
                left.append(edit)
                yield edit, str(error)
        if dry_run:
            continue
        remove_leftovers(journal.root / edit.file for edit in journal.edits)
        if left:
            journal.model_copy(update={"edits": left}).save(path)
        else:
            path.unlink()


def _take_back(journal: Journal, edit: Edit, dry_run: bool) -> bool:
    path = journal.root / edit.file
    if not path.exists() and journal.finished and (edit.embedded or not (journal.root / edit.image).exists()):
        raise TagloomError("it has been moved or deleted")
    current = _read(path, edit.embedded)
    if current is None or current == edit.before:
        return False
    restored = edit.before
    if current != edit.after:  # edited since: take out only what we put in
        packet = Packet(current)
        if not (journal.finished or set(edit.labels) & set(packet.values(OURS))):
            return False
        remove_labels(packet, edit.labels, edit.added)
        restored = bytes(packet)
    if not dry_run:
        _write(path, edit.embedded, restored)
    return True


def _read(path: Path, embedded: bool) -> bytes | None:
    if embedded:
        return read_embedded(path)[0]
    return path.read_bytes() if path.exists() else None


def _write(path: Path, embedded: bool, packet: bytes | None) -> None:
    content, path = with_packet(path.read_bytes(), packet) if embedded else packet, path.resolve()
    if content is None:
        path.unlink()
        return
    if path.exists() and not path.stat().st_mode & 0o222:
        raise TagloomError("it is read-only")
    with replacing(path, durable=True) as temporary:
        temporary.write_bytes(content)
        if path.exists():
            shutil.copystat(path, temporary)  # its permissions and attributes, but not its time
            temporary.touch()
