"""Lin's (1998) similarity between nouns, read from WordNet's own database files."""

import re
from collections import Counter
from functools import cache
from math import log
from pathlib import Path

FILES = ("data.noun", "index.noun", "noun.exc", "cntlist.rev")
ENDINGS = (
    ("s", ""),
    ("ses", "s"),
    ("xes", "x"),
    ("zes", "z"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("men", "man"),
    ("ies", "y"),
)


class WordNet:
    """The noun hierarchy. A sense is known by its offset in `data.noun`.

    A sense's information content is -log of its share of all uses, where its uses are those of
    itself and every sense below it in WordNet's tagged texts, plus one for each.
    """

    def __init__(self, folder: Path | str) -> None:
        data, index, irregular, counts = (_lines(Path(folder) / name) for name in FILES)
        self._parents = {line[:8]: re.findall(r" @i? (\d{8}) n", line.partition("|")[0]) for line in data}
        self._senses = {row[0]: row[-int(row[2]) :] for row in map(str.split, index)}
        self._singular = {row[0]: row[1:] for row in map(str.split, irregular)}
        self.ancestors = cache(self._ancestors)

        own = Counter(dict.fromkeys(self._parents, 1))
        for key, number, count in map(str.split, counts):
            word, _, kind = key.partition("%")
            if kind[0] == "1" and int(number) <= len(self._senses.get(word, ())):
                own[self._senses[word][int(number) - 1]] += int(count)
        self.total, self.uses = own.total(), Counter[str]()
        for sense, uses in own.items():
            for ancestor in self.ancestors(sense):
                self.uses[ancestor] += uses

    def senses(self, word: str) -> list[str]:
        """Return a noun's senses, commonest first, with those of its singular if it is a plural."""
        word = word.casefold().replace(" ", "_")
        regular = [word.removesuffix(end) + stem for end, stem in ENDINGS if word.endswith(end)]
        forms = [word, *self._singular.get(word, regular)]
        return list(dict.fromkeys(sense for form in forms for sense in self._senses.get(form, ())))

    def lin(self, one: str, other: str) -> float:
        """Return 2 IC(most informative common ancestor) / (IC(one) + IC(other)) for two senses."""
        if one == other:
            return 1.0
        common = min(
            map(self.uses.__getitem__, self.ancestors(one) & self.ancestors(other)), default=self.total
        )
        return 2 * log(self.total / common) / log(self.total**2 / self.uses[one] / self.uses[other])

    def _ancestors(self, sense: str) -> frozenset[str]:
        return frozenset([sense]).union(*map(self.ancestors, self._parents[sense]))


def _lines(path: Path) -> list[str]:
    """A file's entries. Its licence is on the lines that begin with a space."""
    return [line for line in path.read_text(encoding="latin-1").splitlines() if line and line[0] != " "]
