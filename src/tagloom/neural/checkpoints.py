"""The weights of a transformer: at one revision, checked, and fetched on first use."""

import hashlib
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagloom.errors import TagloomError
from tagloom.neural.hub import asking, download

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
BILINEAR, BICUBIC = 2, 3  # in Pillow's numbers


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """One revision of a model, with the SHA-256 of each file that we use, or "" where the hub gives none."""

    repository: str  # on the hub, or a folder's name
    revision: str
    files: dict[str, str]
    megabytes: int
    config: dict[str, Any]  # its config.json
    preprocessor: dict[str, Any] = field(default_factory=dict)  # its preprocessor_config.json
    padding: str = ""  # the token that fills up a text
    even_cosine: float | None = None  # between a photo and a phrase that is as likely to fit it as not
    folder: Path | None = None  # if it is not from the hub

    @property
    def reads_text(self) -> bool:
        """Whether it has a text tower that can be used."""
        return TOKENIZER in self.files

    def weights(self) -> list[Path]:
        """Return the checked files of weights."""
        return [self.fetch(file) for file in self.files if file.endswith(".safetensors")]

    def fetch(self, file: str) -> Path:
        """Return the checked file, from the folder in TAGLOOM_MODELS or else from the hub."""
        if self.folder:
            return self.folder / file
        if folder := os.environ.get("TAGLOOM_MODELS"):
            path = Path(folder) / self._name / file
            if not path.is_file():
                raise TagloomError(f"TAGLOOM_MODELS is set, but {path} is missing. {self._help(file)}")
        elif not self._is_sound(path := self._download(file), file):
            path = self._download(file, again=True)
        else:
            return path
        if not self._is_sound(path, file):
            raise TagloomError(
                f"{path} is damaged, or is not revision {self.revision} of {self.repository}. {self._help(file)}"
            )
        return path

    def _is_sound(self, path: Path, file: str) -> bool:
        return not self.files[file] or sha256(path) == self.files[file]

    @property
    def _name(self) -> str:
        return self.repository.split("/")[1]

    def _download(self, file: str, again: bool = False) -> Path:
        with asking(self.repository, self._help(file)):
            from huggingface_hub import try_to_load_from_cache

            is_first = file == next(iter(self.files))
            if is_first and (
                again or not try_to_load_from_cache(self.repository, file, revision=self.revision)
            ):
                print(
                    f"Downloading {self.repository}, {self.megabytes:,} MB. This is done once.",
                    file=sys.stderr,
                )
            return download(self.repository, file, self.revision, again)

    def _help(self, file: str) -> str:
        url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{file}"
        return f"To work offline, save {url} as DIR/{self._name}/{file} and set TAGLOOM_MODELS=DIR."


def sha256(path: Path) -> str:
    """Hash a file."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


DINOV2 = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
    88,
    {"model_type": "dinov2", "hidden_size": 384, "num_attention_heads": 6},
)
SIGLIP = Checkpoint(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    {
        WEIGHTS: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    },
    813,
    {"model_type": "siglip"},
    padding="</s>",
    even_cosine=0.081,
)
SIGLIP2 = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    {
        WEIGHTS: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        "tokenizer.json": "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    },
    1535,
    {"model_type": "siglip"},
    padding="<pad>",
    even_cosine=0.115,
)
