"""Labels that are written out in a table's cells: `sky|sea`, or a list such as `['sky', 'sea']`."""

import ast
import json
import re
from collections import Counter
from functools import lru_cache

from tagloom.errors import TagloomError, some
from tagloom.inputs.annotations import MAX_LABELS, tidy_label
from tagloom.inputs.tables import Table
from tagloom.labels import LEVEL, SEPARATOR

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
BRACKETS = re.compile(r"\[(.*)\]|\{(.*)\}|(?:c|set)?\((.*)\)|array\(\[(.*)\](?:,\s*dtype=.*)?\)", re.DOTALL)
ITEM = re.compile(rf"""[\s,;]*+(?:(?:np\.str_\(|u)?({QUOTED})\)?|([^,;'"\[\]{{}}:][^,;\[\]{{}}]*))""")
BEGINS_AS_LIST = re.compile(r"""[\[({]+\s*['"]""")
ADVICE = f"Put {SEPARATOR} between labels."


def labels_by_cell(table: Table, column: int) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """Return the labels in each distinct cell of a column, and notes on those that may be several."""
    labels: dict[str, tuple[str, ...]] = {}
    plain: dict[str, int] = {}  # label -> its first line, where no list marks its ends
    for line, row in table.rows.items():
        if (cell := row[column]) in labels:
            continue
        items = _items(cell)
        if items is None and BEGINS_AS_LIST.match(cell):
            raise TagloomError(f"{table.path}, line {line}: {cell!r:.80} is not a list of labels. {ADVICE}")
        parts = (cell if items is None else SEPARATOR.join(items)).split(SEPARATOR)
        labels[cell] = tuple(filter(None, map(_label, parts)))
        for label in labels[cell] if items is None else ():
            plain.setdefault(label, line)
    return labels, _doubts(table, plain)


@lru_cache(maxsize=MAX_LABELS)
def _label(part: str) -> str:
    """Return a label as typed, or nothing if none of it can be seen."""
    return part.strip() if tidy_label(part) else ""


def _items(cell: str) -> list[str] | None:
    """Read a list as Python, JSON, numpy, R or a person writes it. None if the cell is no list."""
    if not (brackets := BRACKETS.fullmatch(cell)):
        return None
    inside = brackets[brackets.lastindex or 0].strip()
    if cell.endswith(")") and "[" not in cell and re.fullmatch(r"""[^,'"]+|[^'"]*\).*""", inside):
        return None  # a remark in round brackets, such as "(none)" or "(a) sky, (b)"
    if re.fullmatch(r"[\d\s]*", inside):
        return inside.split()
    items, at, inside = [], 0, inside.rstrip(",;")
    while at < len(inside):
        if not (item := ITEM.match(inside, at)):
            return None
        try:
            items.append(item[2] or _unquoted(item[1]))
        except ValueError, SyntaxError:
            return None
        at = item.end()
    return items


@lru_cache(maxsize=MAX_LABELS)
def _unquoted(text: str) -> str:
    return json.loads(text) if text.startswith('"') else ast.literal_eval(text)


def _doubts(table: Table, lines: dict[str, int]) -> list[str]:
    """Only the user can say whether "sky, sea" or "sky sea" is one label or two. Ask where its parts recur."""
    parts = {label: {p.strip() for p in re.split("[,;\n]", label.casefold())} - {""} for label in lines}
    uses = Counter(part for group in set(map(frozenset, parts.values())) for part in group)
    for label, group in parts.items():
        if len(group) > 1 and all(uses[part] > 1 for part in group):
            raise TagloomError(
                f"{table.path}, line {lines[label]}: {label!r} looks like several labels. {ADVICE}"
            )

    alone = {label.casefold() for label in lines}
    words = {label: label.casefold().split() for label in lines if LEVEL not in label}
    combined = len(set(map(tuple, words.values()))) > len(
        {word for group in words.values() for word in group}
    )
    doubtful = {
        "commas or the like": [label for label, group in parts.items() if len(group) > 1 and group & alone],
        "spaces": [k for k, group in words.items() if len(group) > 1 and (combined or alone >= set(group))],
    }
    return [
        f"Each of these in {table.path.name} is read as one label, but may be several with {between} "
        f"between them: {some(map(repr, labels))}. {ADVICE}"
        for between, labels in doubtful.items()
        if labels
    ]
