"""Clustering regions into blobs, under constraints that come from the labels' meanings."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from tagloom.bags import Bags
from tagloom.inputs.content import file_hash
from tagloom.labels import YES, Labels
from tagloom.learn.cluster.links import soft_constraints
from tagloom.learn.cluster.shmrf_kmeans import SHMRFKMeans, scatter
from tagloom.learn.cluster.soft_counts import soft_counts
from tagloom.steps.base import Column, FittedStep
from tagloom.words.locate import fetch_wordnet, find_wordnet
from tagloom.words.similarity import cooccurrence_similarity, lin_similarity
from tagloom.words.wordnet import FILES, WordNet

LEAST_REGIONS_PER_BLOB = 8


class Blobs(FittedStep):
    """Reads region features, and gives each image's count of every blob.

    A region is shared among its `nearest` blobs. `softness` is the squared distance, as a share of the usual one
    between a region and its blob, over which a blob's share falls by a factor of e.
    """

    stage = "encode"

    size: int = Field(500, ge=2, le=10_000)
    constraints: bool = True
    neighbours: int = Field(5, ge=1, le=100)
    must_below: float = Field(0.3, ge=0, le=1)
    cannot_above: float = Field(0.7, ge=0, le=1)
    must_weight: float = Field(0.15, ge=0)
    cannot_weight: float = Field(0.1, ge=0)
    nearest: int = Field(1, ge=1, le=100)
    softness: float = Field(0.25, gt=0)
    wordnet: str = "auto"
    seed: int = 0

    def provenance(self) -> dict[str, str]:
        if not self.constraints:
            return {}
        if self.wordnet == "auto" and find_wordnet("auto") is None:
            fetch_wordnet()
        folder = find_wordnet(self.wordnet)
        return {name: file_hash(folder / name) for name in FILES} if folder else {}

    def estimator(self) -> SHMRFKMeans:
        return SHMRFKMeans(self.size, self.must_weight, self.cannot_weight, random_state=self.seed)

    def fit(self, model: Any, labels: Labels, regions: Column) -> None:
        bags, links = Bags.of(regions), np.zeros((0, 3))
        model.in_wordnet_ = None
        if self.constraints:
            yes = labels.matrix == YES
            similarity = cooccurrence_similarity(yes)
            if folder := find_wordnet(self.wordnet):
                lin = _lin(tuple(labels.names), folder)
                similarity = np.where(np.isnan(lin), similarity, lin)
                model.in_wordnet_ = np.isfinite(lin.diagonal())
            limits = self.neighbours, self.must_below, self.cannot_above
            links = soft_constraints(bags, yes, similarity, *limits, self.seed)
        size = min(self.size, max(len(bags.rows) // LEAST_REGIONS_PER_BLOB, 8))
        model.set_params(n_clusters=size).fit(bags.rows, constraints=links)
        model.scatter_ = scatter(bags.rows, model.cluster_centers_, model.labels_) / len(bags.rows)
        model.links_ = [int((links[:, 2] > 0).sum()), int((links[:, 2] < 0).sum())]

    def apply(self, model: Any, regions: Column) -> np.ndarray:
        bags = Bags.of(regions)
        if self.nearest > 1:
            return soft_counts(
                bags, model.cluster_centers_, self.nearest, self.softness * model.scatter_ + 1e-9
            )
        return bags.count(model.predict(bags.rows), len(model.cluster_centers_))


@cache
def _lin(words: tuple[str, ...], folder: Path) -> np.ndarray:
    return lin_similarity(words, WordNet(folder))
