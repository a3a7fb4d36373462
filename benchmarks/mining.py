"""Rule mining on Corel5k's training images: crisp against pyfim and mlxtend, then fuzzy."""

import resource

import fim
import numpy as np
import pandas as pd
from harness import CORES, DATA, row, timed
from mlxtend.frequent_patterns import apriori

from tagloom import FuzzyPartition, RuleMiner, RuleTagger, read_image
from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.parallel import thread_map

table = pd.read_csv(DATA / "corel5k/labels.csv").dropna().query("split == 'train'")
labels = table.labels.str.get_dummies("|").to_numpy()
step = {name: node.instance for name, node in chain_of(load_config(), "paper-fuzzy-rules").items()}


def describe(path):
    image = read_image(DATA / "corel5k/images" / path, 192)
    return step["features"].extract(image, step["segment"].extract(image))


features = thread_map(describe, table.image, CORES)
memberships = step["fuzzify"].estimator().fit_transform(features)
tagger = step["prune"].estimator().set_params(n_jobs=CORES)
tagger.miner = step["mine"].estimator().set_params(terms_per_feature=3, n_jobs=CORES)
RuleTagger().fit(memberships[:200], labels[:200])  # load the compiled kernels
seconds, _ = timed(lambda: tagger.fit(memberships, labels), 1)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
row("fuzzy mining and pruning (s, MB, found, kept)", seconds, peak, tagger.n_mined_, len(tagger.rules_))

items = FuzzyPartition(6, crisp=True).fit_transform(np.array([rows[0, :22] for rows in features]))
both, width = np.hstack([items, labels]) > 0, items.shape[1]
baskets = [np.flatnonzero(image).tolist() for image in both]
heads = {None: "a"} | dict.fromkeys(range(width, both.shape[1]), "c")


def with_mlxtend(hits, confidence):
    found = apriori(pd.DataFrame(both), (hits - 0.5) / len(both), max_len=4, low_memory=True)
    support = dict(zip(found.itemsets, found.support, strict=True))
    split = ((max(s), s - {max(s)}, value) for s, value in support.items() if len(s) > 1)
    return [(h, b) for h, b, v in split if h >= width > max(b) and v / support[b] >= confidence - 1e-9]


row("least hits", "rules", "tagloom s", "pyfim s", "mlxtend s", "ratio to the faster")
for hits, confidence in [(45, 0.3), (10, 0.3), (4, 0.3)]:
    miner = RuleMiner(3, 0, hits, confidence, 0, "all", None, terms_per_feature=6, n_jobs=1)
    ours, rules = timed(lambda miner=miner: miner.fit(items, labels).rules_)
    options = {
        "target": "r",
        "supp": -hits,
        "conf": 100 * confidence - 1e-7,
        "zmin": 2,
        "zmax": 4,
        "report": "aC",
        "mode": "o",
        "appear": heads,
    }
    peers = [
        timed(lambda mine=mine, options=options: mine(baskets, **options))
        for mine in (fim.apriori, fim.eclat, fim.fpgrowth)
    ]
    expected = {(r["label"] + width, frozenset(r["terms"][r["terms"] >= 0].tolist())) for r in rules}
    for _, found in peers:
        assert {(head, frozenset(body)) for head, body, *_ in found} == expected
    pyfim, slow = min(seconds for seconds, _ in peers), float("inf")
    if hits >= 45:  # below that it takes minutes
        slow, found = timed(lambda h=hits, c=confidence: with_mlxtend(h, c), 1)
        assert set(found) == expected
    row(hits, len(rules), ours, pyfim, slow, min(pyfim, slow) / ours)
