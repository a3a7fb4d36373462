"""What the user has said about concepts and rules, in a form that outlasts the model that it was said of."""

import re

from pydantic import BaseModel

ARROW, AND, SETTING = " ← ", " + ", " (its setting)"
EVIDENCE = re.compile(r" ?\([\d,]+ photos?, \d+% right[^()]*\)$")
Spot = tuple[str, float, float]  # a photo, and how far down and across it


class Known(BaseModel, frozen=True):
    """A concept that the user has called by a name. Every later fit finds it again by its examples."""

    name: str
    spots: list[Spot]


class Corrections(BaseModel, frozen=True):
    """`strike` has concepts' names and `rule_text`s, and `rename` pairs of an old and a new name."""

    known: list[Known] = []
    strike: list[str] = []
    rename: list[tuple[str, str]] = []


def rule_text(label: str | None, concepts: list[str]) -> str:
    """Write a rule as the rule book does or, with no label, a concept."""
    return AND.join(concepts) if label is None else f"{label}{ARROW}{AND.join(concepts)}"


def parse_rule(text: str) -> tuple[str | None, list[str]]:
    """Read `rule_text`, as someone may have copied or typed it."""
    *label, terms = re.split(r"\s*(?:←|<-)\s*", EVIDENCE.sub("", tidy_name(text)))
    names = terms.split(AND) if label else [terms]
    return ARROW.join(label) if label else None, [name.removesuffix(SETTING) for name in names]


def tidy_name(name: str) -> str:
    """Even out the spaces in a name."""
    return " ".join(name.split())
