"""`tagloom cache`: show the cache's size, and drop what no current result needs."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import click
from rich.filesize import decimal

from tagloom.planning.cache import cache_of, contents, needed
from tagloom.planning.locking import lock_folder


def cache(folder: Path, prune: bool) -> None:
    """Thumbnails count as unneeded: they are quickly made again."""
    root, users = cache_of(folder)
    for user in users if prune else ():
        lock_folder(user)
    keep, sizes = needed(users), {path: path.stat().st_size for path in contents(root)}
    spare = [path for path in sizes if path.resolve().with_suffix("") not in keep]
    by_stage = Counter[str]()
    for path, size in sizes.items():
        by_stage[path.relative_to(root).parts[0]] += size
    for stage, size in [*by_stage.items(), ("total", by_stage.total())]:
        click.echo(f"{stage:10}{decimal(size):>10}")

    amount = decimal(sum(sizes[path] for path in spare))
    if not prune:
        click.echo(f"No current result needs {amount} of {root}; --prune drops that.")
        return
    for path in spare:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    click.echo(f"Dropped {amount} from {root}.")
