"""The job that writes one method's folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tagloom.files import replacing, write_text
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.folders import MODEL_FILE
from tagloom.pipeline.results import decisions_by_path, model_of
from tagloom.pipeline.specs import PublishSpec, Sources
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures
from tagloom.search.building import build_index
from tagloom.search.index import FILE
from tagloom.views import views_of

LEAST_LABELS = 20
MOST_ROWS = 5_000_000  # above this, an image lists only its best labels and those that it keeps
SCORES = pa.schema(
    {
        "image": pa.string(),
        "label": pa.string(),
        "score": pa.float32(),
        "rank": pa.int32(),
        "kept": pa.bool_(),
    }
)


def publish(spec: PublishSpec) -> dict[str, Any]:
    """Write scores.parquet, metrics.json, the model, its search index and the method's own tables."""
    folder, collection = Path(spec.method), Collection.load(spec.collection)
    with replacing(folder / "scores.parquet") as path, parquet.ParquetWriter(path, SCORES) as writer:
        for table in _scores(spec.sources, collection):
            writer.write_table(table)
    metrics = {"method": spec.method, "demo": collection.demo} | Artifact(spec.metrics).get("metrics")
    model = model_of(spec.method, spec.sources, collection)
    decider, cuts = (
        model.chain[FINAL].settings,
        zip(model.labels, model.estimators[FINAL].thresholds_.tolist(), strict=True),
    )
    metrics["asked_precision"] = decider.get("precision")
    metrics["thresholds"] = {label: cut if cut <= 1 else None for label, cut in cuts}
    write_text(folder / "metrics.json", json.dumps(metrics, indent=1, ensure_ascii=False))
    model.save(folder / MODEL_FILE)
    save(folder / FILE, build_index(spec.sources, collection))
    for view in views_of(model):
        for name, table in view.tables().items():
            with replacing(folder / name) as path:
                parquet.write_table(table, path)
        for page in view.pages():
            write_page(folder / page, page, view=view, pictures=Pictures(collection.files, spec.thumbnails))
    return {}


def _scores(sources: Sources, collection: Collection) -> Iterator[pa.Table]:
    labels = pa.array(sources.vocabulary, pa.string())
    most = max(LEAST_LABELS, MOST_ROWS // len(collection.manifest.ids))
    for paths, (score, rank, kept) in decisions_by_path(sources, collection, "score", "rank", "kept"):
        order = np.argsort(rank, axis=1, kind="stable")
        rows, places = np.nonzero(np.take_along_axis((rank <= most) | kept, order, axis=1))
        cells = rows, order[rows, places]
        columns = [pa.array(paths).take(rows), labels.take(cells[1]), score[cells], rank[cells], kept[cells]]
        yield pa.table(columns, names=SCORES.names).cast(SCORES)
