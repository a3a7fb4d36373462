"""The numpydoc docstrings of the public API agree with its signatures."""

import ast
import inspect
from runpy import run_path

import pytest
from helpers import ROOT
from numpydoc.docscrape import NumpyDocString

MAKER = run_path(str(ROOT / "docs/make_api.py"))
API, is_ours = dict(MAKER["public_api"]()), MAKER["is_ours"]
REQUIRED = inspect.Parameter.empty


def parsed(item):
    return NumpyDocString(inspect.getdoc(item) or "")


def signature_defaults(item):
    """Return (name, default) for each parameter. Those of a class are its constructor's."""
    if inspect.isclass(item) and not is_ours(item := item.__init__):
        return []
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = inspect.signature(item).parameters.values()
    return [(stars.get(p.kind, "") + p.name, p.default) for p in parameters if p.name != "self"]


def documented_defaults(item):
    """Return (name, default) for each entry under Parameters, such as `a, b : int, default=1`."""
    found = []
    for entry in parsed(item)["Parameters"]:
        kind, _, default = entry.type.partition(", default=")
        assert kind, f"{entry.name} has no type"
        assert entry.desc, f"{entry.name} has no description"
        found += [
            (name, ast.literal_eval(default) if default else REQUIRED) for name in entry.name.split(", ")
        ]
    return found


@pytest.mark.parametrize("name", API)
def test_parameters_and_defaults_match_the_signature(name):
    assert any(parsed(API[name])["Summary"])
    assert repr(documented_defaults(API[name])) == repr(signature_defaults(API[name]))  # 1 is not True


@pytest.mark.parametrize("name", [name for name, item in API.items() if not inspect.isclass(item)])
def test_results_are_documented(name):
    if inspect.signature(API[name]).return_annotation is not None:
        assert parsed(API[name])["Returns"] or parsed(API[name])["Yields"]


def test_inherited_and_wrapped_methods_are_checked():
    assert {"SVMTagger.predict", "PLSA.transform", "Backbone.embed", "load_backbone"} <= API.keys()


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == MAKER["reference"](), "run docs/make_api.py"
