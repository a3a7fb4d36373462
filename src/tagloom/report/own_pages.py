"""Telling our pages from other files, so that a command replaces only its own."""

import re
from pathlib import Path

from tagloom.errors import TagloomError

HEAD = 100_000  # bytes, which hold the title, the style sheet and the first paragraph
# A page is known by the paragraph under its heading, so those of earlier versions are known too.
OPENINGS = {"search": r"[\d,]+ images? in .*, best first\.", "explain": r"(Reasons of|Sizes are) .*"}


def command_of(page: Path) -> str:
    """Return which of `run`, `search` and `explain` wrote a file, or "" if none did."""
    if not page.is_file():
        return ""
    with page.open("rb") as stream:
        head = stream.read(HEAD).decode(errors="replace")
    if not head.partition("</title>")[0].endswith(" · tagloom"):
        return ""
    body = head.partition("</h1>")[2]
    fitting = (name for name, text in OPENINGS.items() if re.match(rf'\s*<p class="soft">{text}</p>', body))
    return next(fitting, "run")


def check_html(page: Path | None, command: str) -> None:
    """Refuse an `--html` that is no HTML file, or that would replace what this command did not write."""
    if page is None:
        return
    if page.suffix.lower() not in (".html", ".htm"):
        raise TagloomError(f"--html must name an .html file, not {page}.")
    if page.exists() and command_of(page) != command:
        raise TagloomError(
            f"{page} exists, and is not a page that `tagloom {command}` wrote. Move it, or choose another name."
        )
