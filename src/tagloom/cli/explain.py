"""`tagloom explain`: one image's reasons, as words, JSON or a page."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pyarrow import parquet

from tagloom.concepts.corrections import SETTING
from tagloom.errors import TagloomError, suggest
from tagloom.inputs.annotations import tidy_label
from tagloom.pipeline.awaited import older_note
from tagloom.pipeline.folders import FACES_FILE, method_folder
from tagloom.pipeline.model import Model
from tagloom.record import tags
from tagloom.report.own_pages import check_html
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures
from tagloom.search.index import FILE, Index
from tagloom.views.base import Term, whereabouts
from tagloom.views.explanation import Explainer, Explanation, Outcome

SIDE = 560  # pixels


def explain(
    image: Path, model: Path, method: str | None, labels: Sequence[str], html: Path | None, as_json: bool
) -> None:
    """Explain the kept tags, or the labels asked for."""
    check_html(html, "explain")
    if model.is_dir() and ((folder := method_folder(model, method)) / FACES_FILE).is_file():
        if labels:
            raise TagloomError(f"{folder} describes faces, and has no labels to ask about.")
        from tagloom.cli.portrait import describe_portrait

        describe_portrait(image, folder, html, as_json)
        return
    loaded = Model.load(model, method)
    asked = [_label_number(loaded, label) for label in labels]
    batch = loaded.batch_of(image)
    content = batch.images[0]
    folder = model.parent if model.is_file() else method_folder(model, method)
    outcomes = _outcomes(folder, content)
    if outcomes and (older := older_note(folder.resolve().parent)):
        click.echo(older, err=True)
    explainer = Explainer(loaded, batch, outcomes)
    explanations = [explainer.explain(0, label) for label in asked or explainer.best_labels(0)]
    explainer.point(0, image, explanations)

    if as_json:
        click.echo(_as_json([_as_dict(why, loaded) for why in explanations]))
    else:
        if not outcomes and loaded.learned_from(image):
            click.echo("The model learned from this image, so it is surer here than on new ones.\n")
        if not asked and not explanations[0].kept:
            click.echo("No tag is kept. The nearest is:\n")
        click.echo("\n\n".join(_as_text(why, loaded) for why in explanations))
    if html:
        files = loaded.example_files | {content: image}
        page = {"name": image.name, "image": content, "method": loaded.method, "explanations": explanations}
        page |= {"concepts": loaded.step_of("concepts"), "neighbours": loaded.step_of("kernel-ridge")}
        write_page(html, "explain.html", pictures=Pictures(files, side=SIDE), **page)


def _outcomes(folder: Path, content: str) -> dict[str, Outcome]:
    """Return what the run made of an image, if it was one of the run's."""
    if not all((folder / name).is_file() for name in (tags.FILE, "scores.parquet", FILE)):
        return {}
    if content not in (index := Index(folder)).ids:
        return {}
    own = [("image", "=", index.paths[index.ids.index(content)])]
    scores, held = (
        parquet.read_table(folder / name, filters=own).to_pylist() for name in ("scores.parquet", tags.FILE)
    )
    kept = {row["label"]: row["kept"] for row in scores}
    rows = (row for row in scores + held if row["score"] is not None)
    return {
        row["label"]: Outcome(row["score"], kept.get(row["label"], False), row.get("source")) for row in rows
    }


def _label_number(model: Model, label: str) -> int:
    numbers = {name.casefold(): number for number, name in enumerate(model.labels)}
    if (number := numbers.get(tidy_label(label).casefold())) is None:
        raise TagloomError(f"The model has no label {label!r}. {suggest(label, model.labels)}")
    return number


def _as_text(why: Explanation, model: Model) -> str:
    lines = [f"{why.label}: {why.score:.4f}, {'kept' if why.kept else 'not kept'}"]
    if why.source not in (None, "predicted"):
        lines[0] += f" ({why.source} by you)"
    if why.mask is not None and not why.mask.all():
        lines.append(f"  {'where' if why.kept else 'most like it'}: {whereabouts(why.mask)}")
    for reason in why.reasons:
        if why.base is None or not (reason.weight or reason.terms):
            lines.append(f"  {reason.text}")
            continue
        points = f"{reason.weight * reason.degree:+8.4f}"
        lines.append(f"  {points}  {reason.text}: weight {reason.weight:.2f} × degree {reason.degree:.2f}")
        for term in reason.terms:
            about = _term_as_dict(term, model)
            where = f", at the {about['region']}" if about["region"] else ""
            examples = f"; as in {', '.join(about['examples'][:2])}" if about["examples"] else ""
            lines.append(f"{'':14}{term.text}{SETTING * term.setting}: {term.degree:.2f}{where}{examples}")
    if why.base is not None:
        total = why.base + sum(reason.weight * reason.degree for reason in why.reasons)
        lines += [f"  {why.base:+8.4f}  to start from", f"  = {total:.4f} in log-odds"]
    elif not why.reasons:
        lines.append("  No single reason stands out.")
    return "\n".join(lines)


def _as_json(items: list[dict[str, Any]]) -> str:
    """Give each row of a mask one line."""
    text = json.dumps(items, indent=1, ensure_ascii=False)
    return re.sub(r"\[\n[\s,01]+\]", lambda row: "".join(row[0].split()), text)


def _as_dict(why: Explanation, model: Model) -> dict[str, Any]:
    reasons = [vars(r) | {"terms": [_term_as_dict(term, model) for term in r.terms]} for r in why.reasons]
    return vars(why) | {"reasons": reasons, "mask": _rows(why.mask)}


def _rows(mask: Any) -> list[list[int]] | None:
    return None if mask is None else mask.astype(int).tolist()


def _term_as_dict(term: Term, model: Model) -> dict[str, Any]:
    mask = term.place.mask if term.place else None
    return {
        "text": term.text,
        "degree": term.degree,
        "setting": term.setting,
        "mask": _rows(mask),
        "region": None if mask is None else whereabouts(mask),
        "examples": [model.examples[picture.image] for picture in term.examples],
    }
