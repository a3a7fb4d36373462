"""What a value of the setting `backbone` stands for, and what that can do. It imports no runtime."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from tagloom.digests import digest
from tagloom.errors import TagloomError
from tagloom.files import remembered, stamp_of
from tagloom.neural.checkpoints import BILINEAR, DINOV2, SIGLIP, SIGLIP2, TOKENIZER, Checkpoint, sha256
from tagloom.neural.hub import asking, download

SHIPPED = {"fast": DINOV2, "accurate": SIGLIP2, DINOV2.repository: DINOV2, SIGLIP.repository: SIGLIP}
SHIPPED[SIGLIP2.repository] = replace(
    SIGLIP2, preprocessor={"resample": BILINEAR}
)  # as its own processor has it
# The family of each `model_type`. `neural.backbones` has a class for each family.
FAMILIES = dict.fromkeys(("dinov2", "dinov2_with_registers"), "dinov2") | dict.fromkeys(
    ("siglip", "siglip_vision_model", "siglip2", "siglip2_vision_model"), "siglip"
)
HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?")
COMMIT = re.compile(r"[0-9a-f]{40}")


def is_onnx(backbone: str) -> bool:
    """Whether a backbone is the user's own graph. Every other has a checkpoint."""
    return backbone.lower().endswith(".onnx")


def pinned(backbone: str) -> str:
    """Spell a backbone so that it means the same everywhere: with its revision, or as an absolute path."""
    named = HUB_NAME.fullmatch(backbone)
    if backbone in (*SHIPPED, "auto") or (named and COMMIT.fullmatch(named[2] or "")):
        return backbone
    if (path := local_path(backbone)).exists():
        return str(path)
    if named and not is_onnx(backbone):
        return f"{named[1]}@{checkpoint_of(backbone).revision}"
    return backbone  # a model's weights need not be at hand to read its rules


BackboneName = Annotated[str, AfterValidator(pinned)]


def local_path(backbone: str) -> Path:
    """Find a file or a folder as it is named, or else in TAGLOOM_MODELS."""
    path, models = Path(backbone).expanduser(), os.environ.get("TAGLOOM_MODELS")
    return Path(os.path.abspath(path if path.exists() or not models else Path(models, path.name)))  # noqa: PTH100


def hash_of(file: Path) -> str:
    """Hash a file, once for as long as it does not change."""
    stamp = stamp_of(str(file))
    return remembered(["hash", str(file), stamp], lambda: sha256(file)) if stamp else sha256(file)


@cache
def checkpoint_of(backbone: str) -> Checkpoint:
    """Return a backbone's weights. The hub is asked once what a name stands for, and then never again."""
    if backbone in SHIPPED:
        return SHIPPED[backbone]
    if (folder := local_path(backbone)).is_dir():
        files = _needed(path.name for path in folder.iterdir())
        about = _about(backbone, files, folder.joinpath)
        hashes = {file: hash_of(folder / file) for file in about.pop("files")}
        return Checkpoint(folder.name, digest(hashes, about), hashes, 0, **about, folder=folder)
    if not (named := HUB_NAME.fullmatch(backbone)):
        raise TagloomError(
            f"The backbone {backbone!r} is not `fast`, `accurate`, a name on the hub such as facebook/dinov2-base, "
            "or an ONNX file or a model's folder that exists."
        )
    found = remembered(["hub", backbone], lambda: _on_the_hub(named[1], named[2]))
    return Checkpoint(**remembered(["hub", f"{named[1]}@{found['revision']}"], lambda: found))


def reads_text(backbone: str) -> bool:
    """Whether a backbone has a text tower."""
    return not is_onnx(backbone) and checkpoint_of(backbone).reads_text


def _on_the_hub(repository: str, revision: str | None) -> dict[str, Any]:
    with asking(repository, "A folder with the model's files may be given as the backbone instead."):
        from huggingface_hub import get_hf_file_metadata, hf_hub_url, model_info

        info = model_info(repository, revision=revision)
        commit, files = str(info.sha), _needed(own.rfilename for own in info.siblings or ())
        about = _about(repository, files, lambda file: download(repository, file, commit))
        heads = {k: get_hf_file_metadata(hf_hub_url(repository, k, revision=commit)) for k in about["files"]}
    # A large file's tag is its SHA-256.
    hashes = {file: head.etag if len(head.etag or "") == 64 else "" for file, head in heads.items()}
    megabytes = round(sum(head.size or 0 for head in heads.values()) / 1e6)
    return about | {"repository": repository, "revision": commit, "files": hashes, "megabytes": megabytes}


def _needed(files: Iterable[str]) -> list[str]:
    wanted = r"model(-\d+-of-\d+)?\.safetensors|(|preprocessor_|tokenizer_)config\.json|tokenizer\.json"
    return sorted(file for file in files if re.fullmatch(wanted, file))


def _about(name: str, files: list[str], fetch: Callable[[str], Path]) -> dict[str, Any]:
    """Read a model's small files, and list the large ones that are of use."""

    def read(file: str) -> dict[str, Any]:
        return json.loads(fetch(file).read_bytes()) if file in files else {}

    config, weights = read("config.json"), [file for file in files if file.endswith(".safetensors")]
    if config.get("model_type") not in FAMILIES:
        raise TagloomError(
            f"{name} is not a DINOv2 or SigLIP model in the format of transformers. "
            "Export it to ONNX, and give that file as the backbone."
        )
    if not weights:
        raise TagloomError(
            f"{name} has no model.safetensors. Load it in transformers, and give what that saves."
        )
    has_tower = config["model_type"] in ("siglip", "siglip2") and "Classification" not in str(
        config.get("architectures")
    )
    padding = read("tokenizer_config.json").get("pad_token", "") if has_tower and TOKENIZER in files else ""
    return {
        "files": weights + [TOKENIZER] * bool(padding),
        "config": config,
        "preprocessor": read("preprocessor_config.json"),
        "padding": padding["content"] if isinstance(padding, dict) else padding,
    }
