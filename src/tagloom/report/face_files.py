"""The job that writes the folder of a faces method."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tagloom.dataset.collection import Collection
from tagloom.faces.classes import features_of
from tagloom.faces.comparison import compare
from tagloom.faces.geometry import DESCRIBED_BY, FEATURES, PARTS
from tagloom.faces.language import Faces
from tagloom.files import replacing, write_text
from tagloom.inputs.tables import write_csv
from tagloom.pipeline.artifacts import save
from tagloom.pipeline.batch import state_of
from tagloom.pipeline.folders import FACES_FILE
from tagloom.pipeline.specs import DescribeSpec
from tagloom.report.face_survey import Survey
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures

MOST_COMPARED, MOST_PICTURED = 500, 1000


def describe(spec: DescribeSpec) -> dict[str, Any]:
    """Write measurements.parquet, descriptions.csv, faces.html, metrics.json and the search index."""
    folder, collection = Path(spec.method), Collection.load(spec.collection)
    survey = Survey.of(spec.sources, collection)
    face, part, feature = np.indices(survey.measurements.shape).reshape(3, -1)
    table = {
        "image": pa.array(survey.images).take(face),
        "face": survey.faces[face],
        "part": pa.array(PARTS).take(part),
        "feature": pa.array(FEATURES).take(feature),
        "value": survey.measurements.ravel(),
    }
    with replacing(folder / "measurements.parquet") as path:
        parquet.write_table(pa.table(table), path)

    metrics: dict[str, Any] = {"method": spec.method, "faces": len(survey.images), "classes": {}}
    words: list[Any] = [
        ["Too few faces to compare."] * len(survey.images),
        *[[""] * len(survey.images)] * len(PARTS),
    ]
    if survey.model.states_:
        metrics |= {
            "classes": {name: _classes(survey, name) for name in PARTS},
            "comparison": _comparison(survey, spec),
        }
        words = [list(Faces(survey.measurements).sentences())]
        words += [np.take(survey.names[name], own) for name, own in zip(PARTS, survey.classes.T, strict=True)]
    rows = zip(survey.images, map(str, survey.faces), *words, strict=True)
    write_csv(folder / "descriptions.csv", ["image", "face", "description", *PARTS], rows)
    write_text(folder / "metrics.json", json.dumps(metrics, indent=1, ensure_ascii=False))
    _write_list(folder / "faces.html", survey, collection, words)
    index = {
        "root": str(collection.manifest.root),
        "images": survey.images,
        "measurements": survey.measurements,
        "boxes": np.array(
            [survey.outlines[k].boxes[n] for k, n in zip(survey.images, survey.faces, strict=True)]
        ),
        "names": survey.names,
        "chain": {name: node.model_dump() for name, node in spec.sources.chain.items()},
        "state": state_of(survey.model),
    }
    save(folder / FACES_FILE, index)
    return {}


def _write_list(path: Path, survey: Survey, collection: Collection, words: list[Any]) -> None:
    rows = [
        (image, face, sentence, classes, survey.picture(row) if row < MOST_PICTURED else None)
        for row, (image, face, sentence, *classes) in enumerate(
            zip(survey.images, survey.faces, *words, strict=True)
        )
    ]
    write_page(
        path,
        "every-face.html",
        rows=rows,
        pictured=MOST_PICTURED,
        pictures=Pictures(collection.files, side=640),
    )


def _areas(survey: Survey, part: str) -> np.ndarray:
    return survey.measurements[:, PARTS.index(part), FEATURES.index("area")].astype(float)


def _classes(survey: Survey, part: str) -> list[dict[str, Any]]:
    model, classes = survey.model.of(part), survey.classes[:, PARTS.index(part)]
    return [
        {
            "name": survey.names[part][c],
            "description": description,
            "faces": int(np.sum(classes == c)),
            "mean_area": _areas(survey, part)[classes == c].mean(),
            "coverage": model.coverage_[c],
            "specificity": model.specificity_[c],
            "granules": dict(zip(DESCRIBED_BY[part], model.granules_[c].T.tolist(), strict=True)),
        }
        for c, description in enumerate(model.describe(DESCRIBED_BY[part]))
    ]


def _comparison(survey: Survey, spec: DescribeSpec) -> dict[str, Any]:
    """Compare on every face or, in a large collection, an even sample that favours labelled faces."""
    keys = [f"{face}/{image}" for face, image in zip(survey.faces, survey.images, strict=True)]
    given = {
        name: np.array([labels.get(key, "") for key in keys]) for name, labels in spec.references.items()
    }
    labelled = np.flatnonzero(np.any([labels != "" for labels in given.values()], axis=0))
    rows = np.arange(len(keys)) if len(keys) <= MOST_COMPARED or len(labelled) < 50 else labelled
    rows = rows[:: -(-len(rows) // MOST_COMPARED)]
    given = {name: labels[rows] for name, labels in given.items() if np.sum(labels[rows] != "") > 1}
    X, areas = features_of(survey.measurements[rows], spec.part), _areas(survey, spec.part)[rows]
    return {
        "part": spec.part,
        "faces": len(rows),
        "references": list(given),
        "rows": compare(X, areas, survey.model.granules, given),
    }
