"""Views by the step that they present. They are apart from steps, so rewording reruns no step."""

from importlib import import_module
from typing import TYPE_CHECKING

from tagloom.pipeline.chain import Chain, scoring_steps

if TYPE_CHECKING:
    from tagloom.pipeline.model import Model
    from tagloom.views.base import View

# step -> its view, and the files that the view adds to the method's folder
VIEWS = {
    "blobs": ("blobs:BlobsView", ()),
    "color-levels": ("colours:ColoursView", ()),
    "kernel-ridge": ("neighbours:NeighboursView", ()),
    "prune-rules": ("rules:RulesView", ("rules.parquet", "rules.html")),
    "pyramid": ("topics:TopicsView", ()),
    "text": ("text:TextView", ()),
}


def views_of(model: Model) -> list[View]:
    """Return a view of each of the model's steps that has one."""
    views = []
    for name in scoring_steps(model.chain):
        if (node := model.chain[name]).step in VIEWS:
            module, _, view = VIEWS[node.step][0].partition(":")
            views.append(getattr(import_module(f"{__name__}.{module}"), view)(model, name))
    return views


def view_files(chain: Chain) -> list[str]:
    """Name the files that a method's views will write."""
    return [file for name in scoring_steps(chain) for file in VIEWS.get(chain[name].step, ("", ()))[1]]
