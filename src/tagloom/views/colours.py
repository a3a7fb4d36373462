"""Each class's discriminative colours, and the parts of an image that have them."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL, source
from tagloom.views.base import Evidence, Picture, Reason, Term, View, whereabouts
from tagloom.vision.colour import COLOUR_NAMES, colour_name_table

SWATCHES = 20
GRID = 48


class ColoursView(View):
    """Presents `ColourLevels`."""

    template = "colours-section.html"

    def swatches(self) -> dict[str, list[list[str]]]:
        """Return for each class and level some CSS colours that reach that level and no deeper."""
        shades = ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in np.rint(self._words.swatches_).astype(int)]
        levels = range(1, self.estimator.levels + 1)
        return {
            label: [[shades[word] for word in np.flatnonzero(depths == level)[:SWATCHES]] for level in levels]
            for label, depths in zip(self.model.labels, self.estimator.depths_, strict=True)
        }

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        colours, weights = batch[self.node.reads[0]][row], batch[self.node.reads[3]][row]
        places = batch[self.model.chain[source(self.node.reads[0])].reads[2]][row]
        patch_at = KDTree(places).query((np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) / GRID)[1]
        reasons = []
        for level in range(1, self.estimator.levels + 1):
            telling = self.estimator.depths_[label, colours] >= level
            if (mask := telling[patch_at].reshape(GRID, GRID)).any():
                names = self._names(colours[telling], weights[telling])
                text = f"its level {level} colours ({names}) lie at the {whereabouts(mask)}"
                place = Picture(batch.images[row], mask, (0, 0, 1, 1))
                reasons.append(Reason(text, float(weights[telling].sum()), terms=[Term("", place=place)]))
        if self.share < 1:
            text = f"colour levels make {self.share:.0%} of the score, and the whole picture the rest"
            reasons.append(Reason(text, 0))
        return Evidence(reasons)

    @cached_property
    def share(self) -> float:
        """The weight of the learners that see the colour levels, where several are blended."""
        chain, seeing = self.model.chain, {self.name}
        if not chain[FINAL].settings.get("blend"):
            return 1
        for name, node in chain.items():
            if seeing & node.score_sources:
                seeing.add(name)
        shares = zip(chain[FINAL].reads, self.model.estimators[FINAL].blend_, strict=False)
        return 1 - sum(float(share) for read, share in shares if source(read) not in seeing)

    @property
    def _words(self) -> Any:
        return self.model.estimators[source(self.node.reads[0])]

    def _names(self, colours: np.ndarray, weights: np.ndarray) -> str:
        shares = (
            weights @ colour_name_table()[self._words.swatches_[colours].astype(int) // 8 @ [1, 32, 1024]]
        )
        best = np.argsort(-shares, kind="stable")[:3]
        return ", ".join(COLOUR_NAMES[name] for name in best if shares[name] >= shares.max() / 3)
