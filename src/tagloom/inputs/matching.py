"""Which image a row of a table means."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from posixpath import normpath, splitext

from tagloom.errors import TagloomError, some


class Matcher:
    """Matches a path as typed: with `\\`, `./`, absolute, or without its folder or extension."""

    def __init__(self, paths: Iterable[str], twins: Mapping[str, list[str]] | None = None) -> None:
        self._paths, self._twins = set(paths), twins or {}

    def find(self, typed: str) -> list[str]:
        """Return the images that fit best: one, none, or several if it is ambiguous."""
        if typed in self._paths:
            return [typed]
        path = _tidy(typed)
        parts = path.split("/")
        for fold, whole, tails in self._indexes:
            if found := whole.get(fold(path)) or tails.get(fold(path)):
                return found
        for start in range(1, len(parts)):  # the row names folders above the collection's own
            for fold, whole, _ in self._indexes:
                if found := whole.get(fold("/".join(parts[start:]))):
                    return found
        return []

    def match_all(self, typed: Iterable[str], source: str) -> tuple[dict[str, str], list[str]]:
        """Return typed path -> image, and notes on the rest. Fails if under half match."""
        fits = {name: self.find(name) for name in dict.fromkeys(typed)}
        matched = {name: found[0] for name, found in fits.items() if len(found) == 1}
        notes = []
        if missing := [name for name, found in fits.items() if not found]:
            notes.append(f"{len(missing)} of the paths in {source} match no image: {some(missing)}.")
        if unclear := [f"{n} ({some(found, 2)})" for n, found in fits.items() if len(found) > 1]:
            notes.append(f"{len(unclear)} of the paths in {source} fit several images: {some(unclear)}.")
        if 2 * len(matched) < min(len(fits), len(self._paths)):
            example = min(self._paths)
            raise TagloomError(f"{' '.join(notes)} Paths are relative to the images folder, as in {example}.")
        return matched, notes

    @cached_property
    def _indexes(self) -> list[tuple[Callable[[str], str], dict, dict]]:
        """Images by whole path and by every tail of it; first as spelt, then in any case."""
        indexes = []
        folds: list[Callable[[str], str]] = [str, str.casefold]
        for fold in folds:
            whole, tails = defaultdict(list), defaultdict(list)
            for image in sorted(self._paths):
                path = fold(_tidy(image))
                for form in {
                    path,
                    splitext(path)[0],
                    *(fold(_tidy(raw)) for raw in self._twins.get(image, ())),
                }:
                    whole[form].append(image)
                    parts = form.split("/")
                    for start in range(1, len(parts)):
                        tails["/".join(parts[start:])].append(image)
            indexes.append((fold, dict(whole), dict(tails)))
        return indexes


def _tidy(path: str) -> str:
    return normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
