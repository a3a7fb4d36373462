"""An image is known by its content, whatever its name and, for a JPEG, whatever its keywords."""

import hashlib
from pathlib import Path

from tagloom.errors import AGAIN, TagloomError
from tagloom.inputs.jpeg import START, without_keywords

ID_LENGTH = 32


def content_id(path: Path | str) -> str:
    """Hash a file."""
    with Path(path).open("rb") as stream:
        if stream.peek(2).startswith(START):
            return _id(without_keywords(stream.read()))
        return hashlib.file_digest(stream, "sha256").hexdigest()[:ID_LENGTH]


def read_content(path: Path | str, expected: str) -> bytes:
    """Read what was hashed, which must still be the same."""
    try:
        content = without_keywords(Path(path).read_bytes())
    except OSError as error:
        raise TagloomError(f"{path} can no longer be read ({error.strerror}). {AGAIN}") from error
    if _id(content) != expected:
        raise TagloomError(f"{path} changed during the run. {AGAIN}")
    return content


def _id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_LENGTH]
