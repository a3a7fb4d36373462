"""SigLIP's text tower: phrases as vectors that can be compared with its summaries of images."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tagloom.digests import digest
from tagloom.files import remembered, replacing, user_cache
from tagloom.learn.normalise import unit
from tagloom.neural.checkpoints import TOKENIZER, Checkpoint
from tagloom.neural.network import Network
from tagloom.neural.sizes import Sizes
from tagloom.parallel import thread_map

BELOW_BIAS = (
    0.03  # SigLIP's own bias is for one true text among thousands, and an even chance lies this much lower
)
PROMPT = "a photo of {}."


def prepare_text(checkpoint: Checkpoint) -> None:
    """Fetch and build all that `embed_text` needs."""
    _tower(checkpoint).prepare()
    checkpoint.fetch(TOKENIZER)


def even_cosine(checkpoint: Checkpoint) -> float:
    """Return the cosine between a photo and a phrase that is as likely to fit it as not."""

    def from_weights() -> float:
        from tagloom.neural.weights import Weights

        weights = Weights(checkpoint.weights())
        return (-weights["logit_bias"] / np.exp(weights["logit_scale"])).item() - BELOW_BIAS

    return checkpoint.even_cosine or remembered(["even cosine", checkpoint.revision], from_weights)


def embed_text(phrases: Sequence[str], checkpoint: Checkpoint) -> np.ndarray:
    """Return one unit vector for each phrase. The towers were trained on lower case."""
    encodings, tower = _tokenizer(checkpoint).encode_batch([p.lower() for p in phrases]), _tower(checkpoint)
    vectors = thread_map(lambda encoding: tower(ids=np.array([encoding.ids])), encodings)
    return unit(np.array(vectors, np.float32).reshape(-1, _width(checkpoint)))


def embed_words(words: Sequence[str], checkpoint: Checkpoint, prompt: str = PROMPT) -> np.ndarray:
    """Return for each word the mean of its vectors alone and in a prompt."""
    prompted = [prompt.replace("{}", word) for word in words]
    return unit(embed_text(words, checkpoint) + embed_text(prompted, checkpoint))


def listed(file: str) -> list[str]:
    """Return the phrases in one of the lists beside this module."""
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [phrase for line in lines for phrase in line.split(", ")]


def remembered_words(words: Sequence[str], checkpoint: Checkpoint, prompt: str = PROMPT) -> np.ndarray:
    """Return the same as `embed_words`. The tower takes seconds to load, so the user's cache keeps each vector."""
    tower, vectors = _tower(checkpoint).prepare().name, {}
    files = {word: user_cache() / "words" / f"{digest(word, prompt, tower)}.npy" for word in words}
    for word, file in files.items():
        with suppress(OSError, ValueError, EOFError):
            vectors[word] = np.load(file)
    if new := [word for word in files if word not in vectors]:
        vectors |= zip(new, embed_words(new, checkpoint, prompt), strict=True)
    for word in new:
        with suppress(OSError), replacing(files[word]) as temporary, temporary.open("wb") as stream:
            np.save(stream, vectors[word])
    return np.array([vectors[word] for word in words], np.float32).reshape(-1, _width(checkpoint))


@cache
def embed_subjects(checkpoint: Checkpoint) -> np.ndarray:
    """Return the vectors of some everyday subjects."""
    return remembered_words(listed("subjects.txt"), checkpoint)


def _width(checkpoint: Checkpoint) -> int:
    return Sizes.of(checkpoint.config).hidden_size


@cache
def _tower(checkpoint: Checkpoint) -> Network:
    return Network("siglip_text", checkpoint, "int8")


@cache
def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(checkpoint.fetch(TOKENIZER)))
    length = Sizes.of(checkpoint.config, "text").max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(checkpoint.padding))
    return tokenizer
