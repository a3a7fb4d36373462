"""AFS classes and granules of each part of the face."""

import numpy as np
from pydantic import Field

from tagloom.bags import Bags
from tagloom.errors import TagloomError
from tagloom.faces.classes import FaceClasses, is_measured
from tagloom.labels import Labels
from tagloom.learn.afs.estimator import AFSGranules
from tagloom.steps.base import Column, FittedStep


class Granules(FittedStep):
    """Reads measurements, and gives (faces, parts) classes."""

    stage = "decide"
    supervised = False
    sees_unlabelled = True

    classes: int | None = Field(None, ge=1)
    alpha: float = Field(2, ge=0)
    gamma: float = Field(0, ge=0)
    omega: float = Field(0.6, gt=0, le=1)
    degree: float = Field(0.6, gt=0, le=1)
    min_share: float = Field(0.05, ge=0, le=0.5)
    by_description: bool = True
    compact: bool = True
    seed: int = 0

    def estimator(self) -> FaceClasses:
        settings = self.alpha, self.gamma, self.omega, self.degree, self.min_share, self.by_description
        return FaceClasses(AFSGranules(self.classes, *settings, random_state=self.seed, compact=self.compact))

    def fit(self, model: FaceClasses, labels: Labels, measurements: Column) -> None:
        faces = np.concatenate(measurements)
        if not is_measured(faces).any():
            raise TagloomError(
                "Faces were found, but each is too small, turned too far or cut off to measure."
            )
        model.fit(faces[is_measured(faces)])

    def apply(self, model: FaceClasses, measurements: Column) -> Column:
        bags = Bags.of(measurements)
        return bags.split(model.predict(bags.rows))
