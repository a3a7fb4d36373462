"""Mistakes in a config that can be named before anything is read or written."""

from pathlib import Path

from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.config.schema import Config
from tagloom.config.sweeps import grids_of
from tagloom.errors import TagloomError
from tagloom.inputs.own_tables import is_table
from tagloom.pipeline.chain import IMAGE, describes_faces
from tagloom.pipeline.folders import STATE
from tagloom.typed_words import phrases_of


def check_config(config: Config) -> bool:
    """Raise the first mistake. Return whether the run describes faces."""
    chains, shipped = {method: chain_of(config, method) for method in config.methods}, load_config().recipes
    for method, recipe in config.recipes.items():
        if recipe != shipped.get(method):  # a misspelt key is wrong even in a method that will not run
            chain_of(config, method)
    swept = [chain for grid in grids_of(config) for _, chain in grid.cells]
    faces = any(map(describes_faces, [*chains.values(), *swept]))
    if faces and (swept or config.images is None or not all(map(describes_faces, chains.values()))):
        raise TagloomError(
            "Faces are described in a run of their own, with no sweep: tagloom faces IMAGES --out DIR"
        )
    phrases_of(config.words, [])
    for option, column in (("--group", config.group), ("--label-column", config.label_column)):
        if column is not None and not isinstance(config.labels, Path):
            raise TagloomError(f"{option} names a column of the label file, so it needs --labels FILE.")
    if set("{}") & set(str(config.cache)):
        raise TagloomError(f"Snakemake cannot use a cache path with braces: {config.cache}")
    _check_paths(config)

    tabled = any(map(is_table, config.folders))
    for method, chain in chains.items():
        if any(node.instance.reads_table != tabled for node in chain.values() if IMAGE in node.reads):
            given, wanted = ("a table", "pictures") if tabled else ("a folder", "a table")
            raise TagloomError(
                f"{method} reads {wanted}, but was given {given}. "
                "A recipe starts from a table with the step `table`."
            )
    return faces


def _check_paths(config: Config) -> None:
    if config.images is None and config.labels is not None:
        raise TagloomError("Labels were given, but no images folder.")
    for images in config.folders:
        if not images.exists():
            moved = " If it has moved, give its new place to `tagloom run`, with the same --out."
            raise TagloomError(
                f"The images folder {images} does not exist.{moved if (config.out / STATE).is_dir() else ''}"
            )
        if not images.is_dir() and len(config.folders) > 1:
            raise TagloomError(
                f"Several IMAGES must all be folders, and {images} is not. Labels go after --labels."
            )
        if not (images.is_dir() or is_table(images)):
            raise TagloomError(f"The images folder {images} is neither a folder nor a table.")
    if isinstance(config.labels, Path) and not config.labels.exists():
        raise TagloomError(
            f"The label file {config.labels} does not exist. Give a file, a data set's folder, `folders` or `keywords`."
        )
