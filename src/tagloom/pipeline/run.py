"""A finished run, as data frames."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from tagloom.errors import TagloomError
from tagloom.inputs.tables import read_table
from tagloom.pipeline.folders import DUPLICATES, finished_methods, method_folder
from tagloom.pipeline.model import Model
from tagloom.pipeline.reading import step_output


class Run:
    """The results in an output folder. Wherever `method` is None, the latest run's first method is meant.

    Parameters
    ----------
    folder : str or Path
        The `--out` of a finished run.

    Attributes
    ----------
    methods : list of str
        The methods that have results there.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser()
        self.methods = finished_methods(self.folder)
        if not self.methods:
            raise TagloomError(f"{folder} holds no finished run. Give the --out folder of `tagloom run`.")

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}) with {', '.join(self.methods)}"

    def tags(self, method: str | None = None) -> pd.DataFrame:
        """Read the tags that hold.

        Parameters
        ----------
        method : str, default=None
            Whose tags.

        Returns
        -------
        DataFrame
            The columns are `image`, `label`, `source` and `score`.
        """
        return self._table(method, "tags")

    def scores(self, method: str | None = None) -> pd.DataFrame:
        """Read every image's probability of every label.

        Parameters
        ----------
        method : str, default=None
            Whose scores.

        Returns
        -------
        DataFrame
            A row for each image and a column for each label. Beyond 5 million cells, the unlikeliest are NaN.
        """
        return self._table(method, "scores").pivot(index="image", columns="label", values="score")

    def embeddings(self, method: str | None = None) -> pd.DataFrame:
        """Read the backbone's summary of each image, from the run's cache.

        Parameters
        ----------
        method : str, default=None
            Whose backbone.

        Returns
        -------
        DataFrame
            A row for each image and a column for each dimension.
        """
        model = self.model(method)
        if not (step := model.step_of("backbone")):
            raise TagloomError(f"{model.method} has no backbone. Read its features with `step_output`.")
        vectors = step_output(self.folder, f"{model.method}.{step}.vector", mmap=True)
        return pd.DataFrame(np.array([own[0] for own in vectors.values()]), pd.Index(vectors, name="image"))

    def rules(self, method: str | None = None) -> pd.DataFrame:
        """Read the rule book.

        Parameters
        ----------
        method : str, default=None
            Whose rules. None means the first method that has any.

        Returns
        -------
        DataFrame
            The columns of `rules.parquet`, after `rule`, which has each in words.
        """
        latest = self.folder / "run.json"
        names = [*(json.loads(latest.read_bytes())["methods"] if latest.is_file() else ()), *self.methods]
        having = (name for name in names if (self.folder / name / "rules.parquet").is_file())
        table = self._table(method or next(having, None), "rules")
        table.insert(0, "rule", table["label"] + " ← " + table["terms"].map(" + ".join))
        return table

    def duplicates(self) -> pd.DataFrame:
        """Read the copies and near-copies.

        Returns
        -------
        DataFrame
            The columns are `image` and `group`.
        """
        table = read_table(self.folder / DUPLICATES)
        return pd.DataFrame(table.rows.values(), columns=table.header).astype({"group": int})

    def model(self, method: str | None = None) -> Model:
        """Open a method's model, to tag new images.

        Parameters
        ----------
        method : str, default=None
            Whose model.

        Returns
        -------
        Model
            As from `Model.load`.
        """
        return Model.load(self.folder, method)

    def _table(self, method: str | None, name: str) -> pd.DataFrame:
        if not (file := method_folder(self.folder, method) / f"{name}.parquet").is_file():
            raise TagloomError(f"{file.parent} has no {name}.")
        return pd.read_parquet(file)
