"""Blobs: which similarity shaped them, and which of them spoke for a label."""

import numpy as np

from tagloom.bags import Bags
from tagloom.pipeline.batch import Batch
from tagloom.views.base import Evidence, Picture, Reason, Term, View, served, whereabouts

SHOWN = 4


class BlobsView(View):
    """Presents the clustering, and the blob × word table that follows it."""

    template = "blobs-section.html"

    @property
    def outside_wordnet(self) -> list[str]:
        """The labels whose similarity came from co-occurrence."""
        known = self.estimator.in_wordnet_
        return [label for j, label in enumerate(self.model.labels) if known is None or not known[j]]

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        if not (ranking := self.model.step_of("rank-blobs")):
            return Evidence([])
        blobs = self.estimator.predict(batch[self.node.reads[0]][row])
        lifts = self.model.estimators[ranking].lifts_[blobs, label]
        maps = self.model.region_maps(batch)
        reasons = []
        for region in np.argsort(-lifts, kind="stable")[: min(SHOWN, np.sum(lifts > 0))]:
            place, where = None, f"region {region + 1}"
            if maps is not None:
                mask = maps[row] == region
                place, where = (Picture(batch.images[row], mask), f"the region at the {whereabouts(mask)}")
            text = f"{where} is blob {blobs[region]}: {np.exp(lifts[region]):.1f} times as likely"
            blob = int(blobs[region])
            term = Term(f"blob {blob}, which speaks for {self.serves(blob)}", place=place, cites=blob)
            reasons.append(Reason(text, float(lifts[region]), terms=[term]))
        return Evidence(reasons)

    def serves(self, blob: int) -> str:
        """Name the labels that a blob makes likelier."""
        return served(self.model.labels, self.model.estimators[self.model.step_of("rank-blobs")].lifts_[blob])

    def nearest_regions(self, batch: Batch, cited: set[int]) -> dict[int, list[Picture]]:
        """Picture each of some blobs by those of its regions in a batch that lie nearest its centre."""
        bags, maps = Bags.of(batch[self.node.reads[0]]), self.model.region_maps(batch)
        blobs, starts = self.estimator.predict(bags.rows), np.searchsorted(bags.owners, bags.owners)
        distances, found = np.linalg.norm(bags.rows - self.estimator.cluster_centers_[blobs], axis=1), {}
        for blob in sorted(cited):
            members = np.flatnonzero(blobs == blob) if maps is not None else np.zeros(0, int)
            nearest = members[np.argsort(distances[members], kind="stable")[:SHOWN]]
            found[blob] = [
                Picture(batch.images[bags.owners[i]], maps[bags.owners[i]] == i - starts[i]) for i in nearest
            ]
        return found
