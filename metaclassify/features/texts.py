"""Vectors of tags and label names from a backbone's text tower, cached one by one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from metaclassify.encoders import Backbone
from metaclassify.features.cache import Computed, cached_vectors
from metaclassify.parallel import as_completed, batched
from metaclassify.progress import progress

CAPTION = "a photo of {}"
_TEXTS_PER_TASK = 256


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
    return cached_vectors(name, captions, encoder.text_width, compute)[0]
