"""The job that measures one method on held-out images."""

from typing import Any, NamedTuple

import numpy as np

from tagloom import metrics
from tagloom.labels import NO, YES, Labels
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.specs import EvaluateSpec, Trial
from tagloom.retrieval import retrieval_scores

RESAMPLES = 200


class Outcome(NamedTuple):
    """One split's test images: their true labels, and the method's answers over the same labels."""

    truth: Labels
    score: np.ndarray
    rank: np.ndarray
    kept: np.ndarray
    units: list[str]  # the images of one burst or group share theirs


def evaluate(spec: EvaluateSpec) -> dict[str, Any]:
    """Return what goes into metrics.json. Figures are means over the splits."""
    trials = [(trial, outcome) for trial in spec.trials if (outcome := outcome_of(trial))]
    if not trials:
        return {
            "metrics": {
                "task": spec.task,
                "measured_on": "nothing: too few images are labelled",
                "splits": [],
            }
        }
    outcomes = [outcome for _, outcome in trials]
    searches = [
        {str(n): found for n in (1, 2, 3) if (found := retrieval_scores(o.score, o.truth.matrix, n))}
        for o in outcomes
    ]
    lengths = [n for n in searches[0] if all(n in search for search in searches)]
    figures = [
        _figures(outcome, spec)
        | {f"retrieval_map_{n}": search[n][0] for n in lengths}
        | _model_figures(trial)
        for (trial, outcome), search in zip(trials, searches, strict=True)
    ]
    table = {name: [split[name] for split in figures] for name in figures[0]}
    result: dict[str, Any] = {"task": spec.task, "measured_on": spec.protocol}
    result |= {"words_per_image": spec.words} if spec.task == "tagging" else {}
    result |= {name: float(np.mean(values)) for name, values in table.items()}
    if len(figures) > 1:
        result["deviation"] = {name: float(np.std(values, ddof=1)) for name, values in table.items()}
    result["precision_recall"] = {n: np.mean([s[n][1] for s in searches], axis=0).tolist() for n in lengths}
    result["tested"] = _extent(outcomes[0])
    result["labels"] = _by_label(outcomes[0])
    if spec.task == "classification":
        counts = np.sum([_confusion(outcome) for outcome in outcomes], axis=0)
        result["confusion"] = {"labels": outcomes[0].truth.names, "counts": counts.tolist()}
    result["splits"] = [f | {"images": o.truth.images} for f, o in zip(figures, outcomes, strict=True)]
    for split, outcome in zip(result["splits"], outcomes, strict=True) if "confusion" in result else ():
        split["guesses"] = np.take(outcome.truth.names, outcome.rank.argmin(axis=1)).tolist()
    return {"metrics": result} | ({"resampled": _resampled(outcomes[0], spec)} if spec.may_fail else {})


def outcome_of(trial: Trial) -> Outcome | None:
    """Line up a trial's answers with the truth. None if no test image with a label could be read."""
    file, decisions = Artifact(trial.truth), trial.sources.decisions
    truth, scored = Labels(**file.get("labels")), set(decisions.images)
    ids = {path: i for path, i in zip(truth.images, file.get("ids"), strict=True) if i in scored}
    if not (truth.of(ids).matrix == YES).any():
        return None
    column = {name: j for j, name in enumerate(trial.sources.vocabulary)}
    truth = truth.of(ids)
    columns = [column.get(name, -1) for name in truth.names]

    def answers(output: str, unseen: float) -> np.ndarray:
        values = np.asarray(decisions.column(output, list(ids.values())))
        return np.pad(values, ((0, 0), (0, 1)), constant_values=unseen)[:, columns]

    unit = dict(zip(file.get("ids"), file.get("units"), strict=True))
    found = answers("score", 0), answers("rank", np.iinfo(np.int16).max), answers("kept", False)
    return Outcome(truth, *found, [unit[image] for image in ids.values()])


def _headline(truth: np.ndarray, rank: np.ndarray, spec: EvaluateSpec) -> dict[str, float]:
    if spec.task == "classification":
        return {"accuracy": metrics.mean_class_accuracy(metrics.confusion(rank.argmin(axis=1), truth))}
    return metrics.annotation_scores(rank <= spec.words, truth)


def _resampled(outcome: Outcome, spec: EvaluateSpec) -> np.ndarray:
    """Return the accuracy or F1 on bootstrap samples of independent photos. A sweep's cells draw the same ones."""
    units = np.unique(outcome.units, return_inverse=True)[1]
    count, truth, found = units.max() + 1, outcome.truth.matrix, []
    for times in np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES):
        rows = np.repeat(np.arange(len(units)), times[units])
        figures = _headline(truth[rows], outcome.rank[rows], spec) if (truth[rows] == YES).any() else {}
        found.append(figures.get("accuracy", figures.get("f1", 0)))
    return np.array(found)


def _figures(outcome: Outcome, spec: EvaluateSpec) -> dict[str, float]:
    truth = outcome.truth.matrix
    figures = _headline(truth, outcome.rank, spec)
    figures["map"] = metrics.mean_average_precision(outcome.score, truth)
    return figures | {f"kept_{k}": v for k, v in metrics.kept_scores(outcome.kept, truth).items()}


def _model_figures(trial: Trial) -> dict[str, float]:
    """What steps say of their own fits, such as the number of rules."""
    fits = (Artifact(path).get("figures") for path in trial.sources.models.values())
    return {name: value for figures in fits for name, value in figures.items()}


def _confusion(outcome: Outcome) -> np.ndarray:
    return metrics.confusion(outcome.rank.argmin(axis=1), outcome.truth.matrix)


def _extent(first: Outcome) -> dict[str, int]:
    """How much the first split's figures rest on. A tag could be wrong only if its label has a counter-example."""
    judged = first.kept & (first.truth.matrix == NO).any(axis=0)
    tagged = np.compress(judged.any(axis=1), first.units)
    return {"photos": len(set(first.units)), "tagged": len(set(tagged)), "tags": int(first.kept.sum())}


def _by_label(first: Outcome) -> dict[str, dict[str, Any]]:
    """The kept tags of the first split alone: later splits test the same images again."""
    counts = metrics.word_counts(first.kept, first.truth.matrix).T.tolist()
    return {
        name: dict(zip(("right", "kept", "true"), row, strict=True))
        for name, row in zip(first.truth.names, counts, strict=True)
    }
