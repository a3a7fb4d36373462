"""The schema of config.yaml. Each step is the schema of its own settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt

from tagloom.neural.registry import BackboneName


def place(value: Any) -> Path:
    """Return an absolute path with no `..`, which stays right if the working directory is later removed."""
    path = Path(str(value)).expanduser().absolute()
    climb = next((folder for folder in (path, *path.parents) if folder.name == ".."), None)
    return climb.resolve() / path.relative_to(climb) if climb else path


def _listed(value: Any) -> Any:
    """Let `a,b` stand for `[a, b]`."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [] if value is None else value


def _each(value: Any) -> Any:
    """Let one text, which may hold commas, stand for a list of it."""
    return [value] if isinstance(value, str) else value or []


def _one_or_several(value: Any) -> Any:
    """Return places. A list of one stands for its item."""
    places = list(map(place, value if isinstance(value, list | tuple) else [value] * (value is not None)))
    return places if len(places) > 1 else next(iter(places), None)


def _described(value: Any) -> Any:
    """Let `{word: phrase}`, alone or in a list, stand for `word=phrase`."""
    words = []
    for item in [value] if isinstance(value, dict) else _listed(value):
        words += (
            [f"{word}={phrase or ''}" for word, phrase in item.items()] if isinstance(item, dict) else [item]
        )
    return words


def _share(value: Any) -> Any:
    """Let `90%` and `90` stand for 0.9."""
    number = float(str(value).replace(",", ".").removesuffix("%"))
    return number / 100 if number > 1 else number


def _grids(value: Any) -> Any:
    return [value] if isinstance(value, dict) and value else value or []


Names = Annotated[list[str], BeforeValidator(_listed)]
Place = Annotated[Path, BeforeValidator(place)]
Places = Annotated[list[Place], BeforeValidator(_listed)]


class Evaluation(BaseModel, extra="forbid"):
    """How quality is measured."""

    holdout: float = Field(gt=0, lt=1)
    train_per_class: PositiveInt | None
    repeats: int = Field(ge=1, le=100)
    refit: bool
    folds: int = Field(ge=2, le=20)
    words: PositiveInt
    part: Literal["right_eye", "left_eye", "nose", "mouth"]
    references: Places
    bursts: bool


class Config(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """Every setting of a run. `recipes` gathers the top-level keys that define methods."""

    images: Annotated[list[Path] | Path | None, BeforeValidator(_one_or_several)]
    labels: Literal["folders", "keywords"] | Place | None = Field(union_mode="left_to_right")
    reviews: Places
    out: Place
    cache: Place | None
    methods: Names = Field(min_length=1)
    task: Literal["auto", "tagging", "classification"]
    precision: Annotated[float, BeforeValidator(_share), Field(gt=0, lt=1)] | None
    backbone: BackboneName
    int8: bool
    tokens: int = Field(ge=36, le=1000)
    device: str
    batch: int = Field(ge=1, le=1024)
    words: Annotated[Names, BeforeValidator(_described)]
    only: Names
    ignore: Names
    label_column: str | None
    group: str | None
    rename: Annotated[dict[str, str], BeforeValidator(lambda value: value or {})]
    strike: Annotated[list[str], BeforeValidator(_each)]
    seed: int = Field(ge=0, lt=2**31)
    evaluation: Evaluation
    sweep: Annotated[list[dict[str, Annotated[list[Any], BeforeValidator(_listed)]]], BeforeValidator(_grids)]
    recipes: dict[str, dict[str, Any]]

    @property
    def folders(self) -> list[Path]:
        """`images` as a list."""
        return [self.images] if isinstance(self.images, Path) else self.images or []
