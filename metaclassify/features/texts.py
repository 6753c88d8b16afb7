"""Vectors of tags and label names from a backbone's text tower, cached one by one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from metaclassify.encoders import Backbone
from metaclassify.features.cache import STORED_AS, Computed, cached_vectors
from metaclassify.parallel import as_completed, batched
from metaclassify.progress import progress
from metaclassify.storage import cache_folder

CAPTION = "a photo of {}"
_TEXTS_PER_TASK = 256
_MOST_RECENT = 100_000

_recent: dict[str, dict[str, np.ndarray]] = {}
"""By cache and caption. Training reads each tag's vector many times, and SQLite is slow at it."""


def text_vectors(words: Sequence[str], encoder: Backbone, caption: str = CAPTION) -> np.ndarray:
    """(words, text_width) unit vectors; the towers were trained on captions, not bare words."""
    dtype = encoder.dtype()

    def compute(missing: list[str]) -> Computed:
        tasks = list(batched(sorted(missing), _TEXTS_PER_TASK))
        with progress(title="Reading tags", unit="tags", total=len(missing)) as bar:
            for place, vectors in as_completed(partial(encoder.encode_texts, dtype=dtype), tasks):
                yield tasks[place], vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
                bar.update(len(vectors))

    # JSON can carry half of a surrogate pair, which no tokenizer takes.
    captions = [caption.format(word).encode(errors="replace").decode() for word in words]
    name = f"text-vectors-{encoder.key}-{dtype}"
    key = str(cache_folder() / name)
    recent = _recent.get(key, {})
    if unseen := [x for x in captions if x not in recent]:
        if len(recent) > _MOST_RECENT:
            recent, unseen = {}, captions
        vectors, _ = cached_vectors(name, unseen, encoder.text_width, compute)
        if len(unseen) == len(captions) > _MOST_RECENT:
            return vectors
        recent.update(zip(unseen, vectors, strict=True))
        _recent[key] = recent
    return np.array([recent[x] for x in captions], STORED_AS).reshape(-1, encoder.text_width)
