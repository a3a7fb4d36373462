"""Published weights: pinned, checked, and fetched on first use."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from tagloom.errors import TagloomError

WEIGHTS = "model.safetensors"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """One revision of a model on Hugging Face, with the SHA-256 of each file that we use."""

    repository: str
    revision: str
    files: dict[str, str]
    megabytes: int
    padding: str = ""  # the token that fills up a text; only a model with a text tower has one
    even_cosine: float = 0  # between a photo and a phrase that is as likely to fit it as not

    def fetch(self, file: str) -> Path:
        """Return the checked file, from the folder in TAGLOOM_MODELS or else from the hub."""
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
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.files[file]

    @property
    def _name(self) -> str:
        return self.repository.split("/")[1]

    def _download(self, file: str, again: bool = False) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the client was imported before tagloom
        if file == WEIGHTS and (
            again or not try_to_load_from_cache(self.repository, file, revision=self.revision)
        ):
            print(
                f"Downloading {self.repository}, {self.megabytes:,} MB. This is done once.", file=sys.stderr
            )
        try:
            return Path(hf_hub_download(self.repository, file, revision=self.revision, force_download=again))
        except Exception as error:  # the hub client lets its HTTP library's own errors through
            raise TagloomError(
                f"Could not download the model {self.repository} ({type(error).__name__}). "
                f"Connect to the internet and run again. {self._help(file)}"
            ) from error

    def _help(self, file: str) -> str:
        url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{file}"
        return f"To work offline, save {url} as DIR/{self._name}/{file} and set TAGLOOM_MODELS=DIR."


DINOV2 = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
    88,
)
SIGLIP = Checkpoint(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    {
        WEIGHTS: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    },
    813,
    "</s>",
    0.081,
)
SIGLIP2 = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    {
        WEIGHTS: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        "tokenizer.json": "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    },
    1535,
    "<pad>",
    0.115,
)
BACKBONES = {"fast": DINOV2, "accurate": SIGLIP2, SIGLIP.repository: SIGLIP}


def checkpoint_of(backbone: str) -> Checkpoint:
    """Return the weights that a value of the setting `backbone` stands for."""
    if backbone not in BACKBONES:
        raise TagloomError(f"The backbone cannot be {backbone!r}. It is one of: {', '.join(BACKBONES)}.")
    return BACKBONES[backbone]


def reads_text(backbone: str) -> bool:
    """Whether a backbone has a text tower."""
    return bool(checkpoint_of(backbone).padding)
