"""Centring and normalising."""

from tagloom.learn.normalise import PartNormaliser
from tagloom.steps.base import FittedStep


class Normalise(FittedStep):
    """Gives one unit vector an image."""

    stage = "encode"
    supervised = False
    sees_unlabelled = True

    def estimator(self) -> PartNormaliser:
        return PartNormaliser()
