"""How far one method leads another in a finished run: `python differences.py OUT A B [A B...]`.

The 95% interval is a paired bootstrap over the test images. It leaves out the chance in the codebooks' starts.
"""

import sys
from itertools import batched

import numpy as np
import pandas as pd
from harness import COREL, metrics, row

from tagloom.metrics import annotation_scores

RESAMPLES = 1000
out, *methods = sys.argv[1:]


def accuracy(method):
    """Return the test images, and their mean accuracy per class as a function of how often each is drawn.

    An image that is tested in several splits counts once.
    """
    found = metrics(out, method)["splits"]
    table = pd.concat(pd.DataFrame({"image": own["images"], "guess": own["guesses"]}) for own in found)
    given = pd.read_parquet(f"{out}/tags.parquet").query("source == 'given'").groupby("image").label.first()
    right = (table.guess == table.image.map(given)).groupby(table.image).mean()
    classes = pd.factorize(given[right.index])[0]

    def measure(drawn):
        return 100 * pd.Series(right.to_numpy()[drawn]).groupby(classes[drawn]).mean().mean()

    return len(right), measure


def f1(method):
    """The same for F1 at five words, on Corel5k."""
    tested = metrics(out, method)["splits"][0]["images"]
    truth = pd.read_csv(COREL[2], index_col="image").labels[tested].str.get_dummies("|")
    best = pd.read_parquet(f"{out}/{method}/scores.parquet").query("rank <= 5 and image in @tested")
    given = pd.crosstab(best.image, best.label).reindex_like(truth).fillna(0).to_numpy() > 0
    return len(truth), lambda drawn: annotation_scores(given[drawn], truth.to_numpy()[drawn])["f1"]


for pair in batched(methods, 2, strict=True):
    (count, one), (_, other) = map(f1 if metrics(out, pair[0])["task"] == "tagging" else accuracy, pair)
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    margin, every = 1.96 * np.std([one(drawn) - other(drawn) for drawn in draws]), np.arange(count)
    row(*pair, one(every), other(every), f"{one(every) - other(every):+.3f} ± {margin:.3f}")
