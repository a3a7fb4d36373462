"""An estimator's rules in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tagloom.learn.association.conditions import NO_TERM
from tagloom.learn.terms import feature_names

if TYPE_CHECKING:
    import pandas as pd


class ReadableRulesMixin:
    """For estimators with `rules_`. Printing a fitted one gives its rules."""

    def rule_table(self: Any, names: Sequence[str] | None = None) -> "pd.DataFrame":  # noqa: UP037 (help() reads it before pandas is imported)
        """List the rules.

        Parameters
        ----------
        names : sequence of str or None, default=None
            The name of each column of `X`. None uses the columns of the data frame that `fit` saw, or else
            "x0", "x1" and so on. In a pipeline, give ``pipeline[:-1].get_feature_names_out()``.

        Returns
        -------
        rules : DataFrame
            The columns are `label`, `condition`, its `terms`, `support` (how many samples meet the rule and have
            the label), `confidence` and, for a tagger, `weight`.
        """
        import pandas as pd

        names, rules = feature_names(self, names), self.rules_
        if partition := getattr(self, "partition_", None):
            names = partition.get_feature_names_out(names)
        terms = [[names[term] for term in own if term != NO_TERM] for own in rules["terms"]]
        table = {
            "label": getattr(self, "label_names_", self.classes_)[rules["label"]],
            "condition": list(map(" and ".join, terms)),
            "terms": terms,
            "support": rules["hits"],
            "confidence": rules["hits"] / rules["cover"],
        }
        return pd.DataFrame(table | ({"weight": self.weights_} if hasattr(self, "weights_") else {}))

    def describe(self, names: Sequence[str] | None = None) -> str:
        """Write the rules out.

        Parameters
        ----------
        names : sequence of str or None, default=None
            As for `rule_table`.

        Returns
        -------
        text : str
            A line for each rule, with its support, its confidence and, for a tagger, the points that it adds.
        """
        return "\n".join(
            f"{rule.label} if {rule.condition} ({rule.support:,.0f} samples, {rule.confidence:.0%} right"
            + (f", +{rule.weight:.1f})" if "weight" in rule._fields else ")")
            for rule in self.rule_table(names).itertuples()
        )

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "rules_") else repr(self)
