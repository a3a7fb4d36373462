"""SigLIP's text tower: phrases as vectors that can be compared with the `accurate` backbone's."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from tokenizers import Tokenizer

from tagloom.neural.checkpoints import SIGLIP
from tagloom.neural.network import Network
from tagloom.parallel import thread_map

LENGTH = 64
_tower = Network("siglip_text", SIGLIP, int8=True)


def prepare_text() -> None:
    """Fetch and build all that `embed_text` needs."""
    _tower.prepare()
    _tokenizer()


def embed_text(phrases: Sequence[str]) -> np.ndarray:
    """Return one unit vector for each phrase."""
    ids = np.array([encoding.ids for encoding in _tokenizer().encode_batch(list(phrases))])
    vectors = np.concatenate(thread_map(lambda row: _tower(ids=row[None]), ids))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(SIGLIP.fetch("tokenizer.json")))
    tokenizer.enable_truncation(LENGTH)
    tokenizer.enable_padding(length=LENGTH, pad_id=1, pad_token="</s>")
    return tokenizer
