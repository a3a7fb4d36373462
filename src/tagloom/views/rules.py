"""Rules in words: all of them, and those that fired on an image."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tagloom.bags import Bags
from tagloom.concepts.corrections import Corrections
from tagloom.errors import counted
from tagloom.learn.association.conditions import NO_TERM, Conditions
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL
from tagloom.views.base import SLIGHT, Evidence, Reason, Term, View
from tagloom.views.terms import ConceptTerms, Terms, examples_of

BOOK_RULES = 100  # a label's strongest rules in the rule book; rules.parquet has them all


class Rule(NamedTuple):
    """A rule for reading. `hits` is how many of the label's images meet it."""

    text: str  # the condition
    terms: list[Term]
    columns: list[int]  # of its terms
    hits: float
    confidence: float
    weight: float

    @property
    def evidence(self) -> str:
        """Its support and confidence, in words."""
        return f"{counted(max(round(self.hits), 1), 'photo')}, {self.confidence:.0%} right"


class Watermark(NamedTuple):
    """A concept that was set aside, with the share of each label's images that bear it where that is 10% or more."""

    term: Term
    labels: dict[str, float]


class RulesView(View):
    """Presents a `RuleTagger`."""

    template = "rules-section.html"

    def pages(self) -> list[str]:
        return ["rules.html"]

    def tables(self) -> dict[str, pa.Table]:
        rules = self.estimator.rules_
        terms = [self._rule(number).terms for number in range(len(rules))]
        table = {
            "label": [self.model.labels[label] for label in rules["label"]],
            "terms": [[term.text for term in own] for own in terms],
            "support": rules["hits"] / len(self.model.examples),
            "confidence": rules["hits"] / rules["cover"],
            "images": rules["hits"],
            "weight": self._weights,
            "setting": [[term.setting for term in own] for own in terms],
        }
        return {"rules.parquet": pa.table(table)}

    def book(self, most: int = BOOK_RULES) -> dict[str, tuple[int, list[Rule]]]:
        """Return `rules_of` each label."""
        return {name: self.rules_of(label, most) for label, name in enumerate(self.model.labels)}

    def rules_of(self, label: int, most: int = BOOK_RULES) -> tuple[int, list[Rule]]:
        """Return a label's number of rules that are worth anything, and the `most` that count for most."""
        rules = self.estimator.rules_
        own = np.flatnonzero((rules["label"] == label) & (self._weights >= SLIGHT))
        best = own[np.argsort(-(self._weights * rules["hits"])[own], kind="stable")[:most]]
        return len(own), [self._rule(number) for number in best.tolist()]

    def is_held_back(self, label: str) -> bool:
        """Whether a label is never predicted."""
        return bool(self.model.estimators[FINAL].doubts_[self.model.labels.index(label)])

    def start_of(self, label: str) -> float:
        """Return a label's points before any rule."""
        column, decider = self.model.labels.index(label), self.model.estimators[FINAL]
        return float(decider.slopes_[column, 0] * self.estimator.bias_[column] + decider.intercepts_[column])

    @property
    def corrections(self) -> Corrections | None:
        """What the user had corrected, or None if the rules are not made of concepts."""
        step = self.model.step_of("concepts")
        return self.model.chain[step].instance.corrections if step else None

    def watermarks(self) -> list[Watermark]:
        """List the watermarks that no rule was allowed to use."""
        codebook: Any = self.model.estimators.get(self.model.step_of("concepts"))
        return [
            Watermark(
                Term(name, examples=examples_of(codebook, len(codebook.names_) + number)),
                {self.model.labels[j]: shares[j] for j in np.argsort(-shares)[:5] if shares[j] >= 0.1},
            )
            for number, name in enumerate(getattr(codebook, "mark_names_", ()))
            for shares in [codebook.marked_[number]]
        ]

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        tagger = self.estimator
        regions = np.atleast_2d(batch[self.node.reads[0]][row])
        own = np.flatnonzero((tagger.rules_["label"] == label) & (tagger.weights_ > 0))
        each_region = Conditions(Bags.single(regions), tagger.conjunction_)
        reasons = []
        for number, degrees in zip(own, each_region.degrees(tagger.rules_["terms"][own]), strict=True):
            if degrees.max() > 0:
                rule, region = self._rule(int(number)), int(degrees.argmax())
                for term, column in zip(rule.terms, rule.columns, strict=True):
                    term.degree = float(regions[region, column])
                    term.place = self._terms.place(batch, row, region, column)
                text = f"{rule.text} ({rule.evidence})"
                reasons.append(Reason(text, float(tagger.weights_[number]), float(degrees.max()), rule.terms))
        reasons.sort(key=lambda reason: -reason.weight * reason.degree)
        return Evidence(reasons, float(tagger.bias_[label]))

    @cached_property
    def _terms(self) -> Terms:
        return (ConceptTerms if self.model.step_of("concepts") else Terms)(self)

    @cached_property
    def _weights(self) -> np.ndarray:
        """What each rule adds to the final log-odds when it is met in full."""
        slopes = self.model.estimators[FINAL].slopes_[:, 0]
        return self.estimator.weights_ * slopes[self.estimator.rules_["label"]]

    def _rule(self, number: int) -> Rule:
        rule = self.estimator.rules_[number]
        found = {k: self._terms.term(k, rule["label"]) for k in rule["terms"].tolist() if k != NO_TERM}
        columns = sorted(found, key=lambda column: found[column].setting)
        terms = [found[column] for column in columns]
        counts = rule["hits"], rule["hits"] / rule["cover"]
        return Rule(self._terms.joined(terms), terms, columns, *counts, self._weights[number])
