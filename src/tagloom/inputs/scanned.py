"""Where the files are that a scan has identified, and whether they are still as it found them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tagloom.files import stamp_of


class Scanned(Path):
    """A file, with its `stamp_of` from before it was identified."""

    stamp = ""

    def is_unchanged(self) -> bool:
        """Whether it can be promised to hold the same content."""
        return bool(self.stamp) and self.stamp == stamp_of(str(self))


@dataclass
class Files(Mapping[str, Path]):
    """Maps content ids to files. Each is made when asked for, since a million would take seconds."""

    root: Path = Path()
    paths: dict[str, str] = field(default_factory=dict)  # content id -> path under the root
    stamps: dict[str, str] = field(default_factory=dict)  # by that path

    def of(self, images: Iterable[str]) -> Files:
        """Select some images."""
        paths = {image: self.paths[image] for image in images}
        return Files(self.root, paths, {path: self.stamps.get(path, "") for path in paths.values()})

    def __getitem__(self, image: str) -> Scanned:
        path = self.paths[image]
        file = Scanned(self.root, path.lstrip("/"))  # the names in a table of features may begin with a slash
        file.stamp = self.stamps.get(path, "")
        return file

    def __contains__(self, image: object) -> bool:
        return image in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)
