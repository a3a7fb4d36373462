"""`tagloom open`: check the settings, listen, and serve the app until Ctrl-C."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from joblib import cpu_count

from tagloom.app.folder import Folder
from tagloom.app.server import serve
from tagloom.config.checks import check_config
from tagloom.config.loading import changed, load_config, parse_override
from tagloom.config.recipes import chain_of
from tagloom.config.saved import saved_config
from tagloom.config.schema import Config
from tagloom.errors import TagloomError, reason_of
from tagloom.inputs.own_tables import is_table
from tagloom.pipeline.chain import describes_faces
from tagloom.pipeline.folders import SETTINGS, STATE, finished_methods

LOOPBACK = "127.0.0.1"


def open_app(
    images: Sequence[Path],
    folder: Path,
    port: int,
    no_browser: bool,
    cores: int | None,
    config: Path | None,
    changes: Sequence[str],
    **named: Any,
) -> None:
    """Only the address goes to standard output."""
    overrides = [*map(parse_override, changes), *((key, value) for key, value in named.items() if value)]
    settings = _settings(images, folder, config, overrides)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise TagloomError(f"Port {port} cannot be used: {reason_of(error)}. Choose another.") from error

    with listener, Folder(settings, cores or cpu_count()) as opened:
        if images:
            opened.run(with_new_settings=True)
        key = secrets.token_urlsafe(18)
        click.echo(address := f"http://{LOOPBACK}:{listener.getsockname()[1]}/{key}/")
        click.echo(
            "Open that address in your browser, and keep it to yourself. Ctrl-C stops the app.", err=True
        )
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(opened, listener, key)
        if opened.is_behind():
            click.echo(
                f"Your answers are kept. To bring the files in step: tagloom update --in {folder}", err=True
            )


def _settings(
    images: Sequence[Path], out: Path, file: Path | None, overrides: list[tuple[str, Any]]
) -> Config:
    """Return the folder's last settings, or else the defaults, with the changes. Words are added to its own."""
    if not images:
        if file or overrides:
            raise TagloomError("Settings are for a run. Give IMAGES with them, or leave them out.")
        if not (out / STATE).is_dir():
            raise TagloomError(f"{out} holds no run. To begin one: tagloom open IMAGES --in {out}")
        config = saved_config(out)
    else:
        # Results that have no saved settings must not give way to a run without their labels.
        saved = (out / SETTINGS).is_file() or (finished_methods(out) and "labels" not in dict(overrides))
        base = saved_config(out) if saved else load_config()
        config = changed(base, dict([*overrides, ("images", images), ("out", out)]), [file] if file else [])
        config.words = list(dict.fromkeys(base.words + config.words))
        check_config(config)
    if describes_faces(chain_of(config, config.methods[0])):
        raise TagloomError(f"{out} describes faces, which the app does not show. Open its report.html.")
    if any(map(is_table, config.folders)):
        raise TagloomError(f"The app shows photos, but {config.images} is a table.")
    return config
