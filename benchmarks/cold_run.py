"""A cold `embedding` run on Corel5k, beside the script that people usually write."""

import sys
import tempfile

from harness import COREL, CORES, DATA, metrics, process, row, run


def usual_script():
    import numpy as np
    import pandas as pd
    import torch
    from PIL import Image
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from transformers import AutoModel, BitImageProcessorPil

    from tagloom.metrics import annotation_scores
    from tagloom.neural.checkpoints import DINOV2

    torch.set_num_threads(CORES)
    table = pd.read_csv(DATA / "corel5k/labels.csv").dropna()
    processor = BitImageProcessorPil.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    model = AutoModel.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    features = []
    with torch.inference_mode():
        for start in range(0, len(table), 8):
            images = [Image.open(DATA / "corel5k/images" / path) for path in table.image[start : start + 8]]
            features.append(model(**processor(images, return_tensors="pt")).pooler_output.numpy())
    X, labels = np.concatenate(features), table.labels.str.get_dummies("|").to_numpy()
    train = (table.split == "train").to_numpy()
    learner = OneVsRestClassifier(LogisticRegression(max_iter=1000), n_jobs=CORES)
    scores = learner.fit(X[train], labels[train]).predict_proba(X[~train])
    given = np.argsort(np.argsort(-scores)) < 5
    print("The usual script:", annotation_scores(given, labels[~train]))


if __name__ == "__main__":
    if sys.argv[1:] == ["peer"]:
        usual_script()
    else:
        with tempfile.TemporaryDirectory() as out:
            ours = run(*COREL, "--method", "embedding", "--out", out)
            row("tagloom (s, MB, F1)", *ours, metrics(out, "embedding")["f1"])
            row("again, with no change", *run(*COREL, "--method", "embedding", "--out", out))
        peer = process(sys.executable, __file__, "peer")
        row("the usual script (s, MB)", *peer)
        row("ratio", peer[0] / ours[0])
