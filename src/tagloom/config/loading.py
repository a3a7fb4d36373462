"""Reading settings: the shipped defaults, then the user's file, then single overrides."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tagloom.config.schema import Config
from tagloom.config.yaml_text import MAX_DEPTH, MAX_LENGTH, parse_yaml
from tagloom.errors import TagloomError, suggest

_PACKAGE = Path(__file__).parents[1]
# In a wheel the workflow lies inside the package; in a clone, at the top.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]
_parsed = lru_cache(4)(parse_yaml)  # a run reads the defaults several times


def load_config(files: Iterable[Path] = (), overrides: Iterable[tuple[str, Any]] = ()) -> Config:
    """Merge and check settings. Keys may be dotted: `fuzzy-rules.prune.max_rules`."""
    settings = _read(WORKFLOW / "config.yaml")
    for changes in [*map(_read, files), *({key: value} for key, value in overrides)]:
        settings = merge(settings, changes)
    recipes = {k: settings.pop(k) for k, v in list(settings.items()) if _is_recipe(k, v)}
    for key in settings.keys() - Config.model_fields.keys():
        known = {*Config.model_fields, *recipes} - {"recipes"}
        raise TagloomError(f"There is no setting {key!r}. {suggest(key, known)}")
    config = validated(Config, settings | {"recipes": recipes})
    config.methods = list(dict.fromkeys(config.methods))
    return config


def changed(config: Config, changes: Mapping[str, Any], files: Iterable[Path] = ()) -> Config:
    """Return a config with other values: those in some files, and then those of some dotted keys."""
    settings = config.model_dump()
    settings |= settings.pop("recipes")
    read = (item for file in files for item in _read(file).items())
    return load_config(overrides=[*settings.items(), *read, *changes.items()])


def parse_override(text: str) -> tuple[str, Any]:
    """Read KEY=VALUE. Only a list, a mapping or `null` is read as YAML."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise TagloomError(f"--set needs KEY=VALUE, not {text!r}.")
    is_yaml = value[:1] in "[{\"'" or value == "null"
    return key, parse_yaml(value, f"The value of {key}") if is_yaml else value


def merge(base: Mapping[str, Any], changes: Mapping[str, Any], depth: int = 1) -> dict[str, Any]:
    """Lay changes over settings. Naming another `step` starts that step's settings afresh."""
    if depth > MAX_DEPTH:
        raise TagloomError(f"The settings are nested more than {MAX_DEPTH} deep, counting the dots in keys.")
    merged = dict(base)
    for key, value in changes.items():
        key, dot, rest = str(key).partition(".")
        value = {rest: value} if dot else value
        before = merged.get(key)
        if isinstance(value, Mapping) and key not in ("sweep", "rename"):
            before = before if isinstance(before, Mapping) else {}
            if "step" in before and value.get("step", before["step"]) != before["step"]:
                before = {"reads": before["reads"]} if "reads" in before else {}
            value = merge(before, value, depth + 1)
        elif isinstance(value, Mapping) and isinstance(before, Mapping):
            value = {**before, **value}
        merged[key] = value
    return merged


def validated[Schema: BaseModel](schema: type[Schema], values: Mapping[str, Any], where: str = "") -> Schema:
    """Check values against a schema, and name the first that is wrong."""
    try:
        return schema(**values)
    except ValidationError as errors:
        error = errors.errors()[0]
    if isinstance(cause := error.get("ctx", {}).get("error"), TagloomError):
        raise cause
    path = [str(part) for part in error["loc"]]
    key = ".".join(filter(None, [where, *path]))
    if error["type"] != "extra_forbidden":
        problem = error["msg"].removeprefix("Value error, ")
        raise TagloomError(f"The setting {key} cannot be {error['input']!r:.200}. {problem:.300}.")
    owner: Any = schema.model_fields[path[0]].annotation if len(path) > 1 else schema
    raise TagloomError(f"There is no setting {key!r}. {suggest(path[-1], owner.model_fields)}")


def _is_recipe(key: str, value: Any) -> bool:
    if key in Config.model_fields or not isinstance(value, dict) or not {"like", "decide"} & set(value):
        return False
    if not re.fullmatch(r"[A-Za-z][\w-]*", key, re.ASCII):
        raise TagloomError(f"The method name {key!r} may hold only letters, digits, - and _.")
    return True


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise TagloomError(f"The config file {path} does not exist.")
    with path.open("rb") as file:
        content = file.read(MAX_LENGTH + 1)
    settings = deepcopy(_parsed(content, str(path))) or {}
    if not isinstance(settings, dict):
        raise TagloomError(f"{path} must hold lines of the form `key: value`.")
    return settings
