"""`tagloom search`: print the best images, and perhaps a contact sheet."""

from collections.abc import Sequence
from pathlib import Path

import click

from tagloom.errors import TagloomError
from tagloom.pipeline.awaited import older_note
from tagloom.pipeline.folders import FACES_FILE, method_folder
from tagloom.report.own_pages import check_html
from tagloom.search.faces import find_faces
from tagloom.search.index import Index
from tagloom.search.query import Hit, Search


def search(
    words: Sequence[str],
    folder: Path,
    method: str | None,
    without: Sequence[str],
    like: Path | None,
    top: int,
    min_score: float | None,
    html: Path | None,
) -> None:
    """Only hits go to standard output."""
    check_html(html, "search")
    folder, notes = method_folder(folder, method), list[str]()
    if older := older_note(folder.resolve().parent):
        click.echo(older, err=True)
    if (folder / FACES_FILE).is_file():
        if like or not words:
            raise TagloomError("Faces are searched by description, as in 'large eyes and small mouth'.")
        hits, root = find_faces(folder, words, without, top, min_score)
    else:
        finder = Search(Index(folder, mmap=True))
        hits, root, notes = finder.find(words, without, like, top, min_score), finder.index.root, finder.notes
        notes = [f"{note} --min-score 0 lists weak fits too." for note in notes]
    for note in [*notes, *([] if hits else ["No image fits."])]:
        click.echo(note, err=True)
    for hit in hits:
        click.echo(f"{hit.image}\t{hit.score:.4f}")
    if html:
        query = [*words, *(f"not {word}" for word in without), *([f"like {like.name}"] if like else [])]
        _contact_sheet(html, " ".join(query), hits, root)


def _contact_sheet(path: Path, query: str, hits: list[Hit], root: Path) -> None:
    from tagloom.inputs.content import content_id
    from tagloom.report.pages import write_page
    from tagloom.report.pictures import Pictures

    ids = {hit.image: content_id(root / hit.image) for hit in hits if (root / hit.image).is_file()}
    pictures = Pictures({content: root / image for image, content in ids.items()})
    write_page(path, "contact-sheet.html", query=query, hits=hits, ids=ids, root=root, pictures=pictures)
