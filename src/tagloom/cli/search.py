"""`tagloom search`: print the best images, and perhaps a contact sheet."""

from collections.abc import Sequence
from pathlib import Path

import click

from tagloom.errors import TagloomError
from tagloom.pipeline.folders import method_folder
from tagloom.search.index import Index
from tagloom.search.query import Hit, Search


def search(
    words: Sequence[str],
    folder: Path,
    method: str | None,
    without: Sequence[str],
    like: Path | None,
    top: int,
    min_score: float,
    html: Path | None,
) -> None:
    """Only hits go to standard output."""
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise TagloomError(f"--html must name an .html file, not {html}.")
    finder = Search(Index(method_folder(folder, method)))
    hits = finder.find(words, without, like, top, min_score)
    for note in [*finder.notes, *([] if hits else ["No image fits."])]:
        click.echo(note, err=True)
    for hit in hits:
        click.echo(f"{hit.image}\t{hit.score:.4f}")
    if html:
        query = [*words, *(f"not {word}" for word in without), *([f"like {like.name}"] if like else [])]
        _contact_sheet(html, " ".join(query), hits, finder.index.root)


def _contact_sheet(path: Path, query: str, hits: list[Hit], root: Path) -> None:
    from tagloom.inputs.content import content_id
    from tagloom.report.pages import write_page
    from tagloom.report.pictures import Pictures

    ids = {hit.image: content_id(root / hit.image) for hit in hits if (root / hit.image).is_file()}
    pictures = Pictures({content: root / image for image, content in ids.items()})
    write_page(path, "contact-sheet.html", query=query, hits=hits, ids=ids, root=root, pictures=pictures)
