"""Labels as they are typed after --word, --only and --ignore."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tagloom.errors import TagloomError, suggest
from tagloom.inputs.annotations import tidy_label
from tagloom.labels import LEVEL, namer, names_of


def phrases_of(words: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Map each WORD or WORD=PHRASE, spelt as among `names` if it is there, to its phrase or to ""."""
    named, phrases = namer(names), dict[str, str]()
    for typed in words:
        word, _, phrase = map(tidy_label, typed.partition("="))
        if not word:
            raise TagloomError(f"{typed!r} names no word. Write WORD, or WORD=A PHRASE THAT DESCRIBES IT.")
        word = namer(phrases)(named(word))
        phrases[word] = phrase or phrases.get(word, "")
    return phrases


def text_of(label: str, phrase: str | None) -> str:
    """Return what the text model is given for a label."""
    return phrase or label.split(LEVEL)[-1].replace("_", " ")


def chosen_labels(names: Sequence[str], only: Sequence[str], ignore: Sequence[str]) -> set[str]:
    """Return those of a vocabulary's labels that are wanted. A label stands for its children too."""
    named, spelt = defaultdict(set), namer(names)
    for label in names:
        for name in names_of(label):
            named[name].add(label)

    def under(word: str) -> set[str]:
        typed = tidy_label(word)
        if not (labels := named.get(typed.casefold()) or named.get(spelt(typed).casefold())):
            raise TagloomError(f"There is no label {word!r}. {suggest(word, names)}")
        return labels

    return set[str]().union(*map(under, only) if only else [names]).difference(*map(under, ignore))
