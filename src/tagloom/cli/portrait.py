"""`tagloom explain` with the results of a faces run: one portrait in words."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from tagloom.errors import TagloomError
from tagloom.faces.classes import is_measured
from tagloom.faces.geometry import FEATURES, PARTS
from tagloom.faces.language import Faces
from tagloom.faces.names import standing
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.batch import restore
from tagloom.pipeline.chain import FINAL, Node
from tagloom.pipeline.folders import FACES_FILE
from tagloom.pipeline.model import Model
from tagloom.report.face_survey import Outlines
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures

AREA = FEATURES.index("area")


def describe_portrait(image: Path, folder: Path, html: Path | None, as_json: bool) -> None:
    """Describe each face in a photo, which need not be one of the run's, relative to the run's faces."""
    index = Artifact(folder / FACES_FILE).get()
    model = _model(folder, index)
    batch, measure = model.batch_of(image), model.chain[FINAL].reads[0]
    outlines, measurements, classes = Outlines.of(batch, 0), batch[measure][0], batch[FINAL][0]
    measured = np.flatnonzero(is_measured(measurements)).tolist()
    sentences = dict(
        zip(measured, Faces(index["measurements"]).sentences(measurements[measured]), strict=True)
    )

    faces: list[dict[str, Any]] = []
    for face, (box, problem) in enumerate(zip(outlines.boxes.tolist(), outlines.problems, strict=True)):
        parts = {
            part: {
                "class": index["names"][part][classes[face, number]],
                "larger_than": float(standing(own[AREA], index["measurements"][:, number, AREA])),
                "measurements": dict(zip(FEATURES, own.tolist(), strict=True)),
            }
            for number, (part, own) in enumerate(zip(PARTS, measurements[face], strict=True))
            if face in sentences
        }
        description = sentences.get(face, f"Not measured: {problem or 'its landmarks coincide'}.")
        faces.append({"face": face, "box": box, "description": description, "parts": parts})

    click.echo(json.dumps(faces, indent=1) if as_json else "\n\n".join(map(_as_text, faces)))
    if html:
        page = {"name": image.name, "faces": faces, "outlines": outlines}
        write_page(html, "portrait.html", pictures=Pictures({outlines.image: image}, side=1024), **page)


def _model(folder: Path, index: dict[str, Any]) -> Model:
    if "chain" not in index:
        raise TagloomError(
            f"{folder} is from an older tagloom. Run `tagloom update` in its output folder once."
        )
    chain = {name: Node(**node) for name, node in index["chain"].items()}
    if any(getattr(node.instance, "reads_table", False) for node in chain.values()):
        raise TagloomError("This run measured your own landmarks, which a photo's cannot be compared with.")
    if not index["names"]:
        raise TagloomError("This run has too few faces to compare a portrait with.")
    return Model(folder.name, [], chain, {FINAL: restore(chain[FINAL], index["state"])}, None, {}, {})


def _as_text(face: dict[str, Any]) -> str:
    parts = (
        f"  {part.replace('_', ' ')}: larger than {own['larger_than']:.0%}; in a class of mostly {own['class']}s"
        for part, own in face["parts"].items()
    )
    return "\n".join([f"Face {face['face']}: {face['description']}", *parts])
