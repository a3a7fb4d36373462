"""Bringing a photo's files in step with the labels that it should have, and those that it should not."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from tagloom.errors import TagloomError, reason_of
from tagloom.files import remove_leftovers
from tagloom.keywords import saving
from tagloom.keywords.editing import Editor, leaving_values
from tagloom.keywords.embedded import Embedded
from tagloom.keywords.embedding import can_embed, with_packet, without_keywords
from tagloom.keywords.fields import (
    IPTC,
    WINDOWS,
    WRITTEN,
    holding,
    implies,
    joined,
    labels_in,
    most_specific,
    without,
)
from tagloom.keywords.history import History
from tagloom.keywords.library import is_raw
from tagloom.keywords.marker import Mark, packet_digest
from tagloom.keywords.originals import Originals
from tagloom.keywords.places import Place, is_sidecar, place_of, read_metadata
from tagloom.keywords.reading import Reader, ending
from tagloom.keywords.xmp import Packet
from tagloom.record.tags import ACCEPTED

CHANGED = "it has just been changed by another program"


@dataclass
class Edit:
    """A change to one place. `original` is the file that it is or serves."""

    file: str
    original: str
    added: list[str]
    taken: list[str]
    before: Embedded
    packet: bytes | None
    iptc: list[str] = field(default_factory=list)  # copies of ours to remove
    windows: list[str] = field(default_factory=list)


class Writer:
    """Plans edits to images that `reader` has just read, and then makes them.

    `problems` has the files that could not be changed, and `spared` the originals that it is not safe to add to,
    each with the reason. `not_embedded` are of formats that cannot hold keywords, and `with_copies` are
    originals to which a program has copied a label that we take back.
    """

    def __init__(self, reader: Reader, embed: bool) -> None:
        self._reader, self._embed, self._time = reader, embed, time.time()
        self._record, self.library, self._root = reader.record, reader.library, reader.library.root
        self.edits: list[Edit] = []
        self.problems: dict[str, str] = {}
        self.spared: dict[str, str] = {}
        self.not_embedded: list[str] = []
        self.with_copies: list[str] = []

    def plan(self, image: str, wanted: Mapping[str, int], denied: Collection[str] | None) -> None:
        """Plan to add the labels that are wanted, and to take back those of ours that are denied, or all.

        `wanted` says whether each label is accepted or predicted.
        """
        history, photo = self._reader.history(image), self.library.manifest.photos.get(image, "")
        mine = history.written_by(self._record.name)
        sidecars = (place for name, place in history.places.items() if is_sidecar(name))
        strange = {label for place in sidecars for label in place.marks_for_others(photo)}
        unwanted = {
            label.casefold() for label in (mine if denied is None else {*denied, *strange.difference(wanted)})
        }
        taken = {label for label in mine if label.casefold() in unwanted}
        if taken:
            self._reader.expect_leaving(image, history, taken)
        there = labels_in(without(joined(p.sources for p in history.places.values()), mine, history.theirs))
        there = (
            there.union(history.ours)
            - taken
            - {k for k in history.stale if k in mine or wanted.get(k) == ACCEPTED}
        )
        added = [
            k for k in sorted(most_specific(wanted)) if not implies(there - {k} if k in mine else there, k)
        ]
        mark = Mark(by=self._record.name, time=self._time, photo=photo)

        for file, original in self._targets(image, history, added).items():
            try:
                place = history.places.get(ending(file, image))
                new = added if is_sidecar(file) or (self._embed and can_embed(self._root / file)) else []
                if place:
                    new = [label for label in new if label in strange or not _is_written(place, label)]
                self._plan_edit(file, original, place, history, dict.fromkeys(new, mark), taken)
            except (ValueError, OSError) as error:
                self.problems[file] = reason_of(error)

    def apply(self, dry_run: bool) -> None:
        """Record what is about to happen, and then do it. Only the edits that are made stay in `edits`."""
        if not dry_run:
            for folder in self.library.manifest.scanned:
                self._record.note_root(folder)
            self._record.commit()
            remove_leftovers(self._root / edit.file for edit in self.edits)
        done = []
        for edit in self.edits:
            try:
                self._save(edit, dry_run)
                done.append(edit)
            except (TagloomError, OSError) as error:
                by_design = isinstance(error, TagloomError) and edit.file == edit.original and not edit.taken
                (self.spared if by_design else self.problems)[edit.file] = reason_of(error)
        self.edits = done

    def _targets(self, image: str, history: History, added: list[str]) -> dict[str, str]:
        """Return an image's places, and the sidecars that it needs for labels that its originals lack."""
        targets = self.library.places(image)
        for file in self.library.files(image):
            if all(_is_written(history.places[ending(file, image)], label) for label in added):
                continue
            if self._embed and can_embed(self._root / file):
                continue
            if sidecar := self.library.new_sidecar(image, file, for_lightroom=self._embed):
                targets[sidecar] = file
            if self._embed and not is_raw(file):
                self.not_embedded.append(file)
        return targets

    def _plan_edit(
        self,
        file: str,
        original: str,
        place: Place | None,
        history: History,
        marks: dict[str, Mark],
        taken: set[str],
    ) -> None:
        """`place` is None for a sidecar that is yet to be made."""
        sidecar, going = is_sidecar(file), sorted(taken)
        if place:
            going = [label for label in going if label in place.marks or holding(place.fields, label)]
            outdated = place.outdated or place.marks.keys() - history.ours.keys()
            if not (marks or going or outdated or _copies_lag(place, history)):
                return
            ours_inside = place.marker and place.marker.inside
            if not (sidecar or ((self._embed or ours_inside) and can_embed(self._root / file))):
                self.with_copies += [file] if any(holding(place.fields, label) for label in going) else []
                return
        before = read_metadata(self._root, file)
        if packet_digest(before.xmp) != (place.digest if place else ""):
            raise TagloomError(CHANGED)

        editor = Editor(before.xmp, place, history.theirs) if place else self._new_sidecar(original, history)
        editor.marker.marks = {k: mark for k, mark in editor.marker.marks.items() if k in history.ours}
        editor.take(going)
        editor.add(marks, history.ours.keys() - history.stale)
        editor.marker.inside = not sidecar
        edit = Edit(
            file,
            original,
            list(marks),
            going if place else [],
            before,
            self._packet(editor, file, original, before),
        )
        if edit.packet is not None and editor.marker.marks:
            mine = history.written_by(self._record.name)
            first = not (
                place and (outdated or any(k in place.marks or holding(place.fields, k) for k in mine))
            )
            Originals(self._record, sidecar).keep(before.xmp, edit.packet, first)
        if place and going:
            leaving = leaving_values(place.fields, going, history.theirs, place.copies)
            edit.iptc, edit.windows = leaving.get(IPTC, []), leaving.get(WINDOWS, [])
        if edit.packet != before.xmp or edit.iptc or edit.windows:
            self.edits.append(edit)

    def _new_sidecar(self, original: str, history: History) -> Editor:
        """Programs read a sidecar in the place of the file's own XMP, so it starts as a copy of that."""
        metadata = read_metadata(self._root, original)
        editor = Editor(metadata.xmp, place_of(metadata, sidecar=False), history.theirs)
        editor.marker.before, editor.marker.since, editor.marker.begun = "", 0, list(WRITTEN)
        editor.marker.marks = {k: m.model_copy(update={"photo": ""}) for k, m in editor.marker.marks.items()}
        return editor

    def _packet(self, editor: Editor, file: str, original: str, before: Embedded) -> bytes | None:
        if all(mark.by != self._record.name for mark in editor.marker.marks.values()):
            with suppress(KeyError):
                return Originals(self._record, is_sidecar(file))[before.xmp]
        if editor.marker.marks or file == original:
            return editor.finish(None)
        return editor.finish(Packet(read_metadata(self._root, original).xmp if original else None))

    def _save(self, edit: Edit, dry_run: bool) -> None:
        content, photo = edit.packet, edit.original or edit.file
        if edit.file == edit.original:
            saving.check(self._root, edit.file, None)
            content = (self._root / edit.file).read_bytes()
            if edit.iptc or edit.windows:
                content = without_keywords(content, edit.iptc, edit.windows)
            content = with_packet(content, edit.packet)
        if read_metadata(self._root, edit.file) != edit.before:
            raise TagloomError(CHANGED)
        served = None if edit.file == edit.original else photo
        if dry_run:
            saving.check(self._root, edit.file, served)
        else:
            saving.save(self._root, edit.file, content, served)


def _is_written(place: Place, label: str) -> bool:
    return label in place.marks and holding(place.fields, label) >= set(WRITTEN)


def _copies_lag(place: Place, history: History) -> bool:
    """Whether the user's keywords have changed since we copied them to a field that we began."""
    copies = {name: place.fields[name] for name in place.copies}
    return any(holding(copies, label) != copies.keys() for label in history.theirs) or any(
        without(copies, [*history.theirs, *place.marks]).values()
    )
