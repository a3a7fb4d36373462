"""`tagloom explain`: one image's reasons, as words, JSON or a page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tagloom.errors import TagloomError, suggest
from tagloom.inputs.annotations import tidy_label
from tagloom.pipeline.model import Model
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures
from tagloom.views.base import Term, whereabouts
from tagloom.views.explanation import Explainer, Explanation


def explain(
    image: Path, model: Path, method: str | None, labels: Sequence[str], html: Path | None, as_json: bool
) -> None:
    """Explain the kept tags, or the labels asked for."""
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise TagloomError(f"--html must name an .html file, not {html}.")
    loaded = Model.load(model, method)
    asked = [_label_number(loaded, label) for label in labels]
    flow = loaded.flow_of(image)
    content = flow.images[0]
    explainer = Explainer(loaded, flow)
    explanations = [explainer.explain(0, label) for label in asked or explainer.best_labels(0)]

    if as_json:
        click.echo(json.dumps([_as_dict(why, loaded) for why in explanations], indent=1, ensure_ascii=False))
    else:
        if content in loaded.examples:
            click.echo("The model learned from this image, so it is surer here than on new ones.\n")
        if not asked and not explanations[0].kept:
            click.echo("No tag is likely enough to keep. The nearest is:\n")
        click.echo("\n\n".join(_as_text(why, loaded) for why in explanations))
    if html:
        files = {other: loaded.root / path for other, path in loaded.examples.items()} | {content: image}
        page = {"name": image.name, "image": content, "method": loaded.method, "explanations": explanations}
        write_page(html, "explain.html", pictures=Pictures(files), **page)


def _label_number(model: Model, label: str) -> int:
    numbers = {name.casefold(): number for number, name in enumerate(model.labels)}
    if (number := numbers.get(tidy_label(label).casefold())) is None:
        raise TagloomError(f"The model has no label {label!r}. {suggest(label, model.labels)}")
    return number


def _as_text(why: Explanation, model: Model) -> str:
    lines = [f"{why.label}: {why.score:.4f}, {'kept' if why.kept else 'not kept'}"]
    for reason in why.reasons:
        if why.base is None:
            lines.append(f"  {reason.text}")
            continue
        points = f"{reason.weight * reason.degree:+8.4f}"
        lines.append(f"  {points}  {reason.text}: weight {reason.weight:.2f} × degree {reason.degree:.2f}")
        for term in reason.terms:
            about = _term_as_dict(term, model)
            where = f", at the {about['region']}" if about["region"] else ""
            examples = f"; as in {', '.join(about['examples'][:2])}" if about["examples"] else ""
            lines.append(f"{'':14}{term.text}: {term.degree:.2f}{where}{examples}")
    if why.base is not None:
        total = why.base + sum(reason.weight * reason.degree for reason in why.reasons)
        lines += [f"  {why.base:+8.4f}  to start from", f"  = {total:.4f} in log-odds"]
    elif not why.reasons:
        lines.append("  No single reason stands out.")
    return "\n".join(lines)


def _as_dict(why: Explanation, model: Model) -> dict[str, Any]:
    reasons = [vars(r) | {"terms": [_term_as_dict(term, model) for term in r.terms]} for r in why.reasons]
    return vars(why) | {"reasons": reasons}


def _term_as_dict(term: Term, model: Model) -> dict[str, Any]:
    mask = term.place.mask if term.place else None
    return {
        "text": term.text,
        "degree": term.degree,
        "region": None if mask is None else whereabouts(mask),
        "examples": [model.examples[picture.image] for picture in term.examples],
    }
