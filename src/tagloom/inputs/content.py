"""An image is known by its content, whatever its name."""

import hashlib
from pathlib import Path

from tagloom.errors import TagloomError

ID_LENGTH = 32


def content_id(path: Path | str) -> str:
    """Hash a file."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:ID_LENGTH]


def read_content(path: Path | str, expected: str) -> bytes:
    """Read a file that must still be as it was when hashed."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise TagloomError(f"{path} can no longer be read ({error.strerror}). Run again.") from error
    if hashlib.sha256(content).hexdigest()[:ID_LENGTH] != expected:
        raise TagloomError(f"{path} changed during the run. Run again.")
    return content
