"""The words in which quality is told, on the terminal and in the report."""

from typing import Any, NamedTuple

from tagloom.learn.calibration.doubts import HELD_BACK

NO_TAGS = "no new tags"
VERDICTS = {
    "trust": "Very likely at least 7 in 10 of its new tags are right.",
    "check": "Often right on the photos that it was tested on. Answer its spot checks before you rely on it.",
    "weak": "Wrong more often than right.",
    "unsure": "Too little to tell by. Answer its spot checks.",
    NO_TAGS: "No further photo is likely enough. Answer its questions.",
    "held back": "It is not predicted, for the reason given.",
}
ENOUGH_TESTED = 20  # a share of fewer independent photos is not shown


class Verdict(NamedTuple):
    """A label's `new` predicted tags, judged by `judged` independent photos, of which `right` bore it out."""

    verdict: str
    new: int = 0
    right: int = 0
    judged: int = 0
    sampled: bool = False  # those photos are a random sample of the new tags
    chancy: bool = False  # it would be trusted, if it had more new tags
    doubt: str = ""  # a key of HELD_BACK

    @property
    def evidence(self) -> str:
        """What the verdict rests on."""
        if self.doubt:
            return HELD_BACK[self.doubt]
        if not self.judged:
            return "not measured yet" if self.new else ""
        counts = (
            f"{self.right:,} of {self.judged:,} {'spot checks' if self.sampled else 'held-out photos'} right"
        )
        return f"{counts}, but one slip among so few new tags would be too many" if self.chancy else counts


def held_out_result(metrics: dict[str, Any]) -> str:
    """Say how a method did on the test images, from its metrics.json."""
    if not metrics["splits"]:
        return "too few images, or bursts of them, are labelled to measure its quality"
    tested = metrics["tested"]
    forced = (
        f"accuracy {metrics['accuracy']:.1%}"
        if "accuracy" in metrics
        else f"F1 {metrics['f1']:.3f} at {metrics['words_per_image']} words"
    )
    if tested["photos"] < ENOUGH_TESTED:
        return f"too few independent photos ({tested['photos']}) were held out to measure its quality"
    right = f"{metrics['kept_precision']:.0%} of {tested['tags']:,} tags were right"
    if tested["tagged"] < ENOUGH_TESTED:
        right = "too few tags could be judged"
    return (
        f"on {tested['photos']:,} independent held-out photos {right}, "
        f"and {metrics['kept_recall']:.0%} of your tags were found ({forced})"
    )
