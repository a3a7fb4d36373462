"""Write api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import re
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import tagloom
from tagloom.faces.landmarks import Face
from tagloom.neural.base import Backbone, Embedding

PUBLIC = {name: getattr(tagloom, name) for name in tagloom.__all__} | {
    returned.__name__: returned for returned in (Backbone, Embedding, Face)
}
MODEL_METHODS = ("load", "predict_proba", "save", "tag")  # its others are for tagloom's own use
LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises")


def is_ours(member):
    return inspect.isroutine(member) and (getattr(member, "__module__", None) or "").startswith("tagloom.")


def public_api():
    """Yield each public object, and each public method that it defines or inherits within tagloom."""
    for name, item in sorted(PUBLIC.items(), key=lambda pair: pair[0].lower()):
        yield name, item
        for method, member in inspect.getmembers(item, is_ours) if inspect.isclass(item) else ():
            # scikit-learn generates the set_*_request methods and their docstrings.
            if not re.fullmatch(r"_.*|set_\w+_request", method) and (
                name != "Model" or method in MODEL_METHODS
            ):
                yield f"{name}.{method}", member


def prose(lines):
    text = "\n".join(line.strip() for line in lines).replace("``", "`")
    return re.sub(r"\.\. (?=\[)|(?<=\d\])_", "", text)


def entry(name, item):
    doc = NumpyDocString(inspect.getdoc(item) or "")
    called = not inspect.isclass(item) or doc["Parameters"]
    arguments = f"({', '.join(own.name for own in doc['Parameters'])})" if called else ""
    yield f"### {name}{arguments}" if "." in name else f"## {name}\n\n`{name}{arguments}`"
    yield from (prose(doc[section]) for section in ("Summary", "Extended Summary") if doc[section])
    for section in filter(doc.__getitem__, LISTS):
        heads = (f"`{own.name}`: {own.type}" if own.name else own.type for own in doc[section])
        texts = (" ".join(prose(own.desc).split()) for own in doc[section])
        yield f"{section}:\n\n" + "\n".join(
            f"- {head}. {text}" for head, text in zip(heads, texts, strict=True)
        )
    if doc["References"]:
        yield prose(doc["References"])
    if doc["Examples"]:
        yield "\n".join(["```pycon", *doc["Examples"], "```"])


def reference():
    """Return the page."""
    names = " · ".join(f"[{name}](#{name.lower()})" for name in sorted(PUBLIC, key=str.lower))
    top = ["# API reference", "It is made from the docstrings by [make_api.py](make_api.py).", names]
    return "\n\n".join([*top, *(part for pair in public_api() for part in entry(*pair))]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
