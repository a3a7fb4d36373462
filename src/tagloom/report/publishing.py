"""The jobs that write one method's folder, and the run's tags."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tagloom.dataset.collection import Collection
from tagloom.files import replacing, write_text
from tagloom.inputs.tables import write_csv
from tagloom.labels import SEPARATOR
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.folders import MODEL_FILE
from tagloom.pipeline.results import Decisions, Tags, decisions_by_path, model_of
from tagloom.pipeline.specs import PublishSpec, Sources
from tagloom.record import tags
from tagloom.report.pages import write_page
from tagloom.report.pictures import Pictures
from tagloom.report.trust import verdicts_of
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
TAGS = pa.schema({"image": pa.string(), "label": pa.string(), "source": pa.string(), "score": pa.float32()})


def publish(spec: PublishSpec) -> dict[str, Any]:
    """Write scores.parquet, tags.parquet, metrics.json, the model, its search index and the method's own tables."""
    folder, collection = Path(spec.method), Collection.load(spec.collection)
    write_tables(folder, spec.sources, collection)
    metrics = {"method": spec.method, "demo": collection.demo} | Artifact(spec.metrics).get("metrics")
    model = model_of(spec.method, spec.sources, collection)
    decider, cuts = (
        model.chain[FINAL].settings,
        zip(model.labels, model.estimators[FINAL].thresholds_.tolist(), strict=True),
    )
    metrics["asked_precision"] = decider.get("precision")
    metrics["thresholds"] = {label: cut if cut <= 1 else None for label, cut in cuts}
    metrics["propensities"] = dict(
        zip(model.labels, model.estimators[FINAL].propensities_.tolist(), strict=True)
    )
    metrics["verdicts"] = {
        label: own._asdict() for label, own in verdicts_of(spec.sources, collection).items()
    }
    write_text(folder / "metrics.json", json.dumps(metrics, indent=1, ensure_ascii=False))
    model.save(folder / MODEL_FILE)
    for view in views_of(model):
        for name, table in view.tables().items():
            with replacing(folder / name) as path:
                parquet.write_table(table, path)
        for page in view.pages():
            write_page(folder / page, page, view=view, pictures=Pictures(collection.files, spec.thumbnails))
    return {}


def publish_tags(spec: PublishSpec) -> dict[str, Any]:
    """Write tags.parquet and tags.csv, from a run's first method."""
    with replacing(Path(tags.FILE)) as temporary:
        shutil.copyfile(Path(spec.method, tags.FILE), temporary)
    new = new_tags(Path(tags.FILE), spec.sources, Collection.load(spec.collection))
    write_csv(
        Path("tags.csv"), ["image", "labels"], ((path, SEPARATOR.join(own)) for path, own in new.items())
    )
    return {}


def new_tags(file: Path, sources: Sources, collection: Collection) -> dict[str, list[str]]:
    """The accepted and predicted rows of tags.parquet. Images that have no given label are all listed."""
    table, scored = (
        parquet.read_table(file, columns=["image", "label", "source"]),
        set(sources.decisions.images),
    )
    listed: dict[str, list[str]] = {
        path: [] for path, image in collection.manifest.ids.items() if image in scored
    }
    labelled, new = set(collection.given.images), [tags.SOURCES[code] for code in tags.NEW]
    for batch in table.to_batches(100_000):
        for path, label, source in zip(*batch.to_pydict().values(), strict=True):
            if source in new:
                listed[path].append(label)
            elif source == tags.SOURCES[tags.GIVEN]:
                labelled.add(path)
    return {path: labels for path, labels in listed.items() if labels or path not in labelled}


def write_tables(folder: Path, sources: Sources, collection: Collection) -> None:
    """Write the scores, the tags that hold, and the index in which to search them."""
    most = max(LEAST_LABELS, MOST_ROWS // len(collection.manifest.ids))
    with _parquet(folder / "scores.parquet", SCORES) as scores, _parquet(folder / tags.FILE, TAGS) as held:
        for decisions, batch, _ in decisions_by_path(sources, collection):
            scores.write_table(_scores(decisions, sources.vocabulary, most))
            held.write_table(_tags(batch, collection.verdicts.names))
    save(folder / FILE, build_index(sources, collection))


@contextmanager
def _parquet(path: Path, schema: pa.Schema) -> Iterator[parquet.ParquetWriter]:
    with replacing(path) as temporary, parquet.ParquetWriter(temporary, schema) as writer:
        yield writer


def _scores(decisions: Decisions, labels: list[str], most: int) -> pa.Table:
    paths, score, rank, kept = decisions
    order = np.argsort(rank, axis=1, kind="stable")
    rows, places = np.nonzero(np.take_along_axis((rank <= most) | kept, order, axis=1))
    cells = rows, order[rows, places]
    columns = [
        pa.array(paths).take(rows),
        pa.array(labels, pa.string()).take(cells[1]),
        score[cells],
        rank[cells],
        kept[cells],
    ]
    return pa.table(columns, names=SCORES.names).cast(SCORES)


def _tags(batch: Tags, labels: list[str]) -> pa.Table:
    """List each image's tags, the likeliest first."""
    rows, columns = np.nonzero(batch.held >= tags.GIVEN)
    order = np.lexsort((-batch.score[rows, columns], rows))
    cells = rows[order], columns[order]
    sources = pa.array([tags.SOURCES.get(code) for code in range(max(tags.SOURCES) + 1)])
    names = [
        pa.array(batch.paths).take(cells[0]),
        pa.array(labels, pa.string()).take(cells[1]),
        sources.take(batch.held[cells]),
    ]
    return pa.table([*names, pa.array(batch.score[cells], mask=np.isnan(batch.score[cells]))], schema=TAGS)
