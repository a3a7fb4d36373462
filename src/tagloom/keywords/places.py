"""A place is a sidecar, or the metadata inside an original."""

from pathlib import Path

from pydantic import BaseModel

from tagloom.keywords.embedded import Embedded, read_embedded
from tagloom.keywords.fields import IPTC, WINDOWS, WRITTEN, Fields
from tagloom.keywords.marker import ADDED, DETAILS, Mark, Marker, packet_digest, read_marker
from tagloom.keywords.xmp import Packet


class Place(BaseModel):
    """The keywords in a place, and what else bears on them."""

    fields: dict[str, list[str]] = {}  # those that are there, even if they are empty
    marker: Marker | None = None
    outdated: bool = False  # the stored marker lists a label that has become the user's
    darktable: str = ""  # a digest of darktable's own properties, in a sidecar of its making
    digest: str = ""
    modified: float = 0

    @property
    def marks(self) -> dict[str, Mark]:
        """Our labels here."""
        return self.marker.marks if self.marker else {}

    def is_as(self, was: Place | None) -> bool:
        """Whether it has the same packet and keywords as at an earlier look."""
        return was is not None and (was.digest, was.fields) == (self.digest, self.fields)

    def keep_edited_fields(self, was: Place) -> None:
        """A field that the user has once edited stays theirs, even if they put it back as we had left it."""
        old, new = was.marker, self.marker
        if old and new and (old.since, old.digests) == (new.since, new.digests):
            new.begun = sorted(was.copies.intersection(new.begun))

    def marks_for_others(self, photo: str) -> set[str]:
        """Return the labels that were written for another photo, as when this one has taken its name."""
        return {label for label, mark in self.marks.items() if mark.photo not in ("", photo)}

    @property
    def copies(self) -> set[str]:
        """The fields that we began and that nobody has edited. They only repeat the user's keywords."""
        return self.marker.unchanged(self.fields) & {*self.marker.begun} if self.marker else set()

    @property
    def sources(self) -> Fields:
        """The fields in which the user has a say."""
        copies = self.copies
        return {field: values for field, values in self.fields.items() if field not in copies}

    @property
    def edited(self) -> float:
        """When the user may last have changed the keywords. A write of ours does not count."""
        if self.marker and self.marker.digests and self.marker.digests == self.marker.digests_of(self.fields):
            return self.marker.since
        return self.modified


def is_sidecar(file: str) -> bool:
    """Whether a place is a sidecar."""
    return file[-4:].lower() == ".xmp"


def read_metadata(root: Path, file: str) -> Embedded:
    """Read a place as it is stored. A sidecar that is not there has no packet."""
    if not is_sidecar(file):
        return read_embedded(root / file)
    try:
        return Embedded((root / file).read_bytes(), [], [])
    except FileNotFoundError:
        return Embedded(None, [], [])


def place_of(metadata: Embedded, sidecar: bool, modified: float = 0) -> Place:
    """Parse what was read."""
    fields = {
        field: values for field, values in ((IPTC, metadata.iptc), (WINDOWS, metadata.windows)) if values
    }
    if metadata.xmp is None:
        return Place(fields=fields, modified=modified)
    packet = Packet(metadata.xmp)
    lists = packet.lists([*WRITTEN, ADDED, DETAILS])
    fields |= {field: lists[field] for field in WRITTEN if field in lists}
    edits = packet.facts("darktable") if sidecar else []
    return Place(
        fields=fields,
        marker=read_marker(lists) if lists.get(ADDED) else None,
        darktable=packet_digest(repr(edits).encode()) if edits else "",
        digest=packet_digest(metadata.xmp),
        modified=modified,
    )
