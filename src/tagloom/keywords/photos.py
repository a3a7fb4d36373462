"""A photo's keywords, which may lie in its files and in their sidecars."""

from collections import Counter
from functools import cached_property
from posixpath import splitext

from tagloom.inputs.scan import Manifest
from tagloom.keywords.embedded import read_embedded
from tagloom.keywords.hierarchy import labels_in
from tagloom.keywords.xmp import OURS, Packet


class Library:
    """Finds the sidecars of a collection's files, named `a.jpg.xmp` or `a.xmp`."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.root = manifest, manifest.root
        self._sidecars = {splitext(path)[0]: path for path in manifest.sidecars}
        self._stems = Counter(splitext(path)[0] for path in manifest.ids)

    def files(self, image: str) -> list[str]:
        """Return an image and its RAW twins."""
        return [image, *self.manifest.twins.get(image, ())]

    def sidecars(self, file: str) -> list[str]:
        """Return the sidecars that a file has. `a.xmp` belongs to nobody if two photos are named `a`."""
        names = [file] if self._stems[splitext(file)[0]] > 1 else [file, splitext(file)[0]]
        return [self._sidecars[name] for name in dict.fromkeys(names) if name in self._sidecars]

    def new_sidecar(self, file: str, prefer_short: bool) -> str:
        """Name a sidecar as most of the collection's are named, or else as preferred."""
        short = prefer_short if self._short_names is None else self._short_names
        return f"{splitext(file)[0] if short and self._stems[splitext(file)[0]] == 1 else file}.xmp"

    def keywords(self, image: str) -> tuple[set[str], set[str]]:
        """Return a photo's keywords as labels, and the labels that tagloom has added to it."""
        packets, iptc = list[Packet](), []
        for file in self.files(image):
            xmp, own = read_embedded(self.root / file)
            contents = [xmp, *((self.root / sidecar).read_bytes() for sidecar in self.sidecars(file))]
            packets += map(Packet, filter(None, contents))
            iptc += own
        return labels_in(packets, iptc), {label for packet in packets for label in packet.values(OURS)}

    @cached_property
    def _short_names(self) -> bool | None:
        files = {file for image in self.manifest.ids for file in self.files(image)}
        lead = sum((name in self._stems) - (name in files) for name in self._sidecars)
        return lead > 0 if lead else None
