"""Which image a row of a table means."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from posixpath import normpath, splitext

from tagloom.errors import TagloomError, some

Fold = Callable[[str], str]
Index = dict[str, list[str]]
FOLDS: list[Fold] = [str, str.casefold]  # first as spelt, then in any case


class Matcher:
    """Matches a path as typed: with `\\`, `./`, absolute, or without its folder or extension."""

    def __init__(self, paths: Iterable[str], twins: Mapping[str, list[str]] | None = None) -> None:
        self._paths, self._twins = paths if isinstance(paths, dict) else set(paths), twins or {}
        self._indexes: dict[Fold, tuple[Index, Index]] = {}

    def find(self, typed: str) -> list[str]:
        """Return the images that fit best: one, none, or several if it is ambiguous."""
        if typed in self._paths:
            return [typed]
        path = _tidy(typed)
        for fold in FOLDS:
            whole, tails = self._index(fold)
            if found := whole.get(fold(path)) or tails.get(fold(path)):
                return found
        while path := path.partition("/")[2]:  # the row names folders above the collection's own
            for fold in FOLDS:
                if found := self._index(fold)[0].get(fold(path)):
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

    def _index(self, fold: Fold) -> tuple[Index, Index]:
        """Return the images by whole path and by every tail of it. They are indexed when first needed."""
        if fold not in self._indexes:
            whole, tails = defaultdict(list), defaultdict(list)
            for image in sorted(self._paths):
                path = fold(_tidy(image))
                for form in {
                    path,
                    splitext(path)[0],
                    *(fold(_tidy(raw)) for raw in self._twins.get(image, ())),
                }:
                    whole[form].append(image)
                    while form := form.partition("/")[2]:
                        tails[form].append(image)
            self._indexes[fold] = whole, tails
        return self._indexes[fold]


def _tidy(path: str) -> str:
    return normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
