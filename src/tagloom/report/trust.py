"""Which labels to trust, in words."""

from typing import NamedTuple

from tagloom.metrics import wilson_interval

VERDICTS = {
    "trust": "Very likely at least 7 in 10 of its tags are right.",
    "check": "Often right, but look before you rely on it.",
    "weak": "Wrong more often than right, or hardly ever found.",
    "unsure": "Too few test images to tell. Label more.",
}
LEAST_EVIDENCE = 4


class Quality(NamedTuple):
    """One label on the test images: tags that were right, tags given, and images that have it."""

    right: int = 0
    kept: int = 0
    true: int = 0

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`."""
        if self.kept < LEAST_EVIDENCE:
            return "weak" if self.true >= 2 * LEAST_EVIDENCE else "unsure"
        if wilson_interval(self.right, self.kept)[0] >= 0.7:
            return "trust"
        return "check" if 2 * self.right >= self.kept else "weak"
