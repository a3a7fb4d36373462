"""SigLIP's text tower: phrases as vectors that can be compared with its summaries of images."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tagloom.digests import digest
from tagloom.errors import TagloomError
from tagloom.files import user_cache
from tagloom.learn.normalise import unit
from tagloom.neural.checkpoints import Checkpoint
from tagloom.neural.network import Network
from tagloom.parallel import thread_map
from tagloom.pipeline.artifacts import Artifact, save

LENGTH, WIDTH = 64, 768
PROMPT = "a photo of {}."


def prepare_text(checkpoint: Checkpoint) -> None:
    """Fetch and build all that `embed_text` needs."""
    _tower(checkpoint).prepare()
    checkpoint.fetch("tokenizer.json")


def embed_text(phrases: Sequence[str], checkpoint: Checkpoint) -> np.ndarray:
    """Return one unit vector for each phrase. The towers were trained on lower case."""
    encodings, tower = _tokenizer(checkpoint).encode_batch([p.lower() for p in phrases]), _tower(checkpoint)
    vectors = thread_map(lambda encoding: tower(ids=np.array([encoding.ids])), encodings)
    return unit(np.array(vectors, np.float32).reshape(-1, WIDTH))


def embed_words(words: Sequence[str], checkpoint: Checkpoint, prompt: str = PROMPT) -> np.ndarray:
    """Return for each word the mean of its vectors alone and in a prompt."""
    prompted = [prompt.replace("{}", word) for word in words]
    return unit(embed_text(words, checkpoint) + embed_text(prompted, checkpoint))


def listed(file: str) -> list[str]:
    """Return the phrases in one of the lists beside this module."""
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [phrase for line in lines for phrase in line.split(", ")]


@cache
def embed_subjects(checkpoint: Checkpoint) -> np.ndarray:
    """Return the vectors of some everyday subjects. They take seconds, and so are kept in the user's cache."""
    subjects = listed("subjects.txt")
    path = user_cache() / f"subjects-{digest(subjects, PROMPT, _tower(checkpoint).prepare().name)}.npz"
    with suppress(OSError, TagloomError):
        return Artifact(path).get("vectors")
    save(path, {"vectors": (vectors := embed_words(subjects, checkpoint))})
    return vectors


@cache
def _tower(checkpoint: Checkpoint) -> Network:
    return Network("siglip_text", checkpoint, int8=True)


@cache
def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(checkpoint.fetch("tokenizer.json")))
    tokenizer.enable_truncation(LENGTH)
    tokenizer.enable_padding(length=LENGTH, pad_id=tokenizer.token_to_id(checkpoint.padding))
    return tokenizer
