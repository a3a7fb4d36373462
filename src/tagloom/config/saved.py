"""The settings of an output folder's last run, which `tagloom update` repeats."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tagloom.config.loading import load_config
from tagloom.config.schema import Config, place
from tagloom.errors import TagloomError
from tagloom.files import write_text
from tagloom.pipeline.folders import SETTINGS, STATE


def settings_of(config: Config) -> dict[str, Any]:
    """Leave out reviews, because the folder takes them in, and unchanged recipes, so that upgrades reach them."""
    shipped = load_config().recipes
    recipes = {method: recipe for method, recipe in config.recipes.items() if recipe != shipped.get(method)}
    return config.model_dump(exclude={"reviews", "recipes"}) | recipes


@contextmanager
def saving_settings(config: Config) -> Iterator[None]:
    """Save settings, and put the earlier ones back if the block refuses them.

    They are saved first, so that a run that is killed during a long scan can be continued.
    """
    file = config.out / SETTINGS
    before = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None
    write_text(file, json.dumps(settings_of(config), indent=1, default=str))
    try:
        yield
    except Exception:
        if before is None:
            file.unlink()
        else:
            write_text(file, before)
        raise


def saved_config(out: Path) -> Config:
    """Return the last run's settings. Files that lay inside the output folder have moved with it."""
    if not (out / STATE).is_dir():
        raise TagloomError(f"{out} is not the output folder of a run. Give the --out of `tagloom run`.")
    again = "Repeat your `tagloom run` or `tagloom faces` command once, and `update` will work from then on."
    try:
        config = load_config(overrides=json.loads((out / SETTINGS).read_bytes()).items())
    except FileNotFoundError:
        raise TagloomError(
            f"{out} holds no saved settings: an earlier version made it, or no run began there. {again}"
        ) from None
    except (ValueError, AttributeError) as error:
        raise TagloomError(f"{out / SETTINGS} cannot be used: {str(error).rstrip('.')}. {again}") from error
    was, config.out = config.out, place(out)

    def moved(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(moved, value))
        inside = isinstance(value, Path) and value.is_relative_to(was)
        return config.out / value.relative_to(was) if inside else value

    config.images, config.labels, config.cache = map(moved, (config.images, config.labels, config.cache))
    config.evaluation.references = moved(config.evaluation.references)
    return config
