"""Rendering pages. Everything put into one is escaped, and none loads anything from the network."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tagloom.files import write_text
from tagloom.sharing import name_only, without_folders
from tagloom.views.base import whereabouts

templates = Environment(
    loader=PackageLoader("tagloom.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "name_only": name_only,
    "percent": lambda share: f"{share:.0%}",
    "thousands": lambda count: f"{round(count):,}",
    "whereabouts": whereabouts,
    "without_folders": without_folders,
}


def data_uri(kind: str, content: bytes) -> str:
    """Return a URI that holds its own content."""
    return f"data:{kind};base64,{b64encode(content).decode()}"


def write_page(path: Path, template: str, **context: Any) -> None:
    """Render a template to a file."""
    write_text(path, templates.get_template(template).render(context))
