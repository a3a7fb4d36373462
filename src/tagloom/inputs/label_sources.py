"""Labels from a file or from class folders."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from tagloom.errors import TagloomError, some, suggest
from tagloom.inputs.annotations import SIDES, Annotations, tidy_label
from tagloom.inputs.label_cells import labels_by_cell
from tagloom.inputs.label_columns import flag_at, tally, values_by_line
from tagloom.inputs.matching import Matcher
from tagloom.inputs.tables import IMAGE_HEADERS, LABEL_HEADERS, Table, row_key
from tagloom.labels import LEVEL, NO, SEPARATOR, YES

ANSWER_HEADERS = ("answer", "present", "value")
UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}


def from_folders(images: Collection[str], tops: Collection[str] = ()) -> Annotations:
    """An image's folder is its label, and nested folders are a hierarchy.

    Top folders named train and test are a split. Images in the root or in `unlabelled` have none. Where the
    collection is several `tops`, one counts as a folder only if it is a split or has no folders within it.
    """
    annotations, skipped = Annotations("the class folders"), dict[str, int]()
    for top in tops:
        own = [image for image in images if image.startswith(f"{top}/")]
        depth, name = top.count("/") + 1, top.rpartition("/")[2].casefold()
        counts = name in SIDES or all(image.count("/") == depth for image in own)
        skipped |= dict.fromkeys(own, depth - counts)
    for image in images:
        folders = image.split("/")[skipped.get(image, 0) : -1]
        if folders and folders[0].casefold() in UNLABELLED_FOLDERS:
            continue
        if folders and folders[0].casefold() in SIDES and len(folders) > 1:
            annotations.sides[image] = SIDES[folders.pop(0).casefold()]
        elif [folder.casefold() for folder in folders] == ["test"]:
            continue
        annotations.say(image, LEVEL.join(folders).replace(SEPARATOR, "/"))
    return annotations


def from_table(
    table: Table,
    images: Iterable[str],
    twins: Mapping[str, list[str]] | None = None,
    bound: Mapping[str, Sequence[str]] | None = None,
    group: str | None = None,
    column: str | None = None,
) -> Annotations:
    """Read labels given in one cell, in one row each, or in one 0/1 column each.

    A row may name one of an image's RAW `twins`. `bound` says, for rows that were read before, where
    the photo that each meant is now. Such a row follows its photo, unless the file has the new name too.
    `group` names a column whose images must stay on one side of every split, and `column` the only one
    that holds labels.
    """
    path = table.path
    at_image, at_split = table.column(IMAGE_HEADERS) or 0, table.column(["split"])
    at_group = None if group is None else _named_column(table, group)
    typed = {line: row[at_image] for line, row in table.rows.items()}
    keys = {} if bound is None else {line: row_key(row) for line, row in table.rows.items()}
    places = {line: bound[key] for line, key in keys.items() if bound and key in bound}
    matcher = Matcher(images, twins)
    moved = _moved(typed, places, matcher)
    staying = (name for line, name in typed.items() if name and line not in moved)
    matched, notes = matcher.match_all([*staying, *moved.values()], path.name)
    if followed := sorted({f"{typed[line]} to {image}" for line, image in moved.items()}):
        notes.append(f"The labels in {path.name} have followed {len(followed)} photos: {some(followed, 3)}.")
    if blank := [str(line) for line, name in typed.items() if not name]:
        notes.append(f"{len(blank)} of the rows in {path.name} name no image, on lines: {some(blank)}.")
    image_on = {line: matched[name] for line, name in (typed | moved).items() if name in matched}
    named = [j for j, name in enumerate(table.header) if name and j not in (at_image, at_split, at_group)]
    values, doubts = _values(table, named, image_on, column)

    annotations = Annotations(path.name, notes=notes + doubts)
    annotations.rows = {key: image_on[line] for line, key in keys.items() if line in image_on}
    said = annotations.said
    for line, image in image_on.items():
        if image in said:
            for label, value in values[line].items():
                annotations.say(image, label, value)
        else:
            said[image] = values[line]
        own_group = "" if at_group is None else tidy_label(table.rows[line][at_group]).casefold()
        if own_group and annotations.groups.setdefault(image, own_group) != own_group:
            raise TagloomError(f"{path}, line {line}: {image} has two values of {group!r}.")
        if at_split is not None and (split := table.rows[line][at_split]):
            if (side := SIDES.get(split.casefold())) is None:
                raise TagloomError(f"{path}, line {line}: split is {split!r}, not train or test.")
            if annotations.sides.setdefault(image, side) != side:
                raise TagloomError(f"{path}, line {line}: {image} is in both train and test.")
    annotations.said = {
        image: own for image, own in said.items() if YES in own.values() or NO in own.values()
    }
    return annotations


def _named_column(table: Table, name: str) -> int:
    header = [tidy_label(cell).casefold() for cell in table.header]
    if tidy_label(name).casefold() not in header:
        raise TagloomError(f"{table.path} has no column {name!r}. {suggest(name, table.header)}")
    return header.index(tidy_label(name).casefold())


def _moved(typed: dict[int, str], places: dict[int, Sequence[str]], matcher: Matcher) -> dict[int, str]:
    """Return the lines whose photo is no longer where they say, each with its new path."""
    strayed = {line: now for line, now in places.items() if typed[line] not in now}
    fits = {line: matcher.find(name) for line, name in typed.items()} if strayed else {}
    moved = {
        line: now[0] for line, now in strayed.items() if len(fits[line]) != 1 or fits[line][0] not in now
    }
    claims = defaultdict(list)
    for line in moved:
        for image in places[line]:
            claims[image].append(line)
    named = [image for line in fits.keys() - moved.keys() for image in fits[line]]
    for image in named:  # a row that gives way is read as it is typed, and so names an image in its turn
        named += [other for line in claims.pop(image, ()) if moved.pop(line, None) for other in fits[line]]
    return moved


def _values(
    table: Table, named: list[int], lines: Collection[int], column: str | None
) -> tuple[dict[int, dict[str, int]], list[str]]:
    """Tell the table's shape, and return what each of these lines says, and notes."""
    at_labels = table.column(LABEL_HEADERS) if column is None else _named_column(table, column)
    # A label may itself be called "tag" or "class", among other 0/1 columns.
    if at_labels is None or (
        column is None and len(named) > 2 and not any(tally(table, j)[None] for j in named)
    ):
        return values_by_line(table, named, lines)
    labels, notes = labels_by_cell(table, at_labels)
    at_answer = _answer_column(table)
    values = {}
    for line in lines:
        value = YES if at_answer is None else flag_at(table, line, at_answer)
        values[line] = dict.fromkeys(labels[table.rows[line][at_labels]], value)
    return values, notes


def _answer_column(table: Table) -> int | None:
    """Find the column that says whether the labels on its row hold, as in a review."""
    if (column := table.column(ANSWER_HEADERS)) is None:
        return None
    counts = tally(table, column)
    return column if counts[YES] + counts[NO] > counts[None] else None
