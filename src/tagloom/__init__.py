"""Learn a vocabulary from labelled images. The names here are imported when first used."""

import os
from importlib import import_module
from typing import Any

# These libraries report to their makers unless they are told not to before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="0")

_HOMES = {
    "AFSGranules": "learn.afs.estimator",
    "Codebook": "learn.cluster.kmeans",
    "DITC": "learn.cluster.ditc",
    "FuzzyPartition": "learn.association.partition",
    "KernelTagger": "learn.kernels.ridge",
    "LassoCoder": "learn.sparse.coding",
    "ManifoldRanking": "learn.annotation.manifold_ranking",
    "Model": "pipeline.model",
    "PLSA": "learn.topics.plsa",
    "RuleMiner": "learn.association.miner",
    "RuleTagger": "learn.association.tagger",
    "Run": "pipeline.run",
    "SHMRFKMeans": "learn.cluster.shmrf_kmeans",
    "SVMTagger": "learn.kernels.svm",
    "TagloomError": "errors",
    "WordNet": "words.wordnet",
    "blob_features": "vision.blob_features",
    "colour_descriptors": "vision.colour",
    "dense_sift": "vision.sift",
    "find_faces": "faces.landmarks",
    "fit_model": "planning.in_memory",
    "grow_regions": "vision.region_growing",
    "intersection_kernel": "learn.kernels.intersection",
    "load_backbone": "neural.backbones",
    "normalised_cuts": "vision.normalised_cuts",
    "paper_features": "vision.features",
    "pool_cells": "vision.pyramid",
    "pyramid": "vision.pyramid",
    "read_image": "inputs.images",
    "rich_features": "vision.rich_features",
    "step_output": "pipeline.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagloom' has no attribute {name!r}")
    return getattr(import_module(f"tagloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
