"""A backbone that is built from a checkpoint."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from metaclassify.config import config_context
from metaclassify.encoders import packing
from metaclassify.encoders.backbone import Backbone
from metaclassify.encoders.checkpoint import TOKENIZER, Checkpoint
from metaclassify.encoders.runtime import batch_size, cache_entry, converted, runner
from metaclassify.encoders.towers import ImageTower, TextTower, Tower
from metaclassify.errors import InputError
from metaclassify.parallel import batched


@dataclass(frozen=True, kw_only=True)
class PretrainedBackbone(Backbone):
    max_tiles = 6

    checkpoint: Checkpoint
    image: ImageTower | None = None
    text: TextTower | None = None
    companions: tuple[Checkpoint, ...] = ()
    """The other checkpoints of the same job, so that one error can name all missing files."""

    @property
    def key(self) -> str:
        towers = [tower and astuple(tower) for tower in (self.image, self.text)]
        content = repr([sorted(self.checkpoint.sha256.values()), towers, self.side])
        return f"checkpoint-{xxhash.xxh3_64_hexdigest(content.encode())}"

    def image_network(self) -> Any:
        from metaclassify.framework import keras

        return self._network("image_tower", self.image, [keras.Input((self.side, self.side, 3))])

    def text_network(self) -> Any:
        from metaclassify.framework import keras

        length = packing.ROW_TOKENS
        tokens, positions = (keras.Input((length,), dtype="int32") for _ in range(2))
        bias = keras.Input((1, length, length))
        return self._network("text_tower", self.text, [tokens, positions, bias])

    def encode_texts(self, texts: Sequence[str], dtype: str) -> np.ndarray:
        if self.text is None:
            return super().encode_texts(texts, dtype)
        packed = _packed(texts, self._tokenizer(), self.text)
        run = runner(f"{self.key}-text", dtype, self.text_network)
        vectors = []
        for rows in batched(packed, batch_size(dtype)):
            outputs = run(*map(np.stack, zip(*(row.arrays() for row in rows), strict=True)))
            for output, row in zip(outputs, rows, strict=True):
                vectors += [output[tokens].mean(axis=0) for tokens in row.outputs]
        return np.array(vectors)

    def knows(self, word: str) -> bool:
        encode = self._tokenizer().encode
        return len(encode(word).ids) == len(encode("").ids) + 1

    def image_files(self) -> dict[str, Path]:
        return cache_entry(converted(f"{self.key}-image", self.image_network))

    def text_files(self) -> dict[str, Path]:
        if self.text is None:
            return {}
        with config_context(*self.config):
            tokenizer = self.checkpoint.locate(TOKENIZER)
        network = cache_entry(converted(f"{self.key}-text", self.text_network))
        return network | {self.checkpoint.name_in_cache(TOKENIZER): tokenizer}

    def _tokenizer(self) -> Any:
        with config_context(*self.config):
            return _tokenizer(self.checkpoint)

    def _network(self, builder: str, tower: Tower | None, inputs: list[Any]) -> Any:
        from metaclassify.framework import keras

        assert tower is not None, f"{self.name} has no {builder}"
        with config_context(*self.config):
            weights = self.checkpoint.weights(self.companions)
        lay = getattr(import_module(f"{__package__}.{tower.family}"), builder)
        try:
            outputs = lay(weights, tower, *inputs)
        except (KeyError, ValueError) as error:
            cause = f"lacks {error}" if isinstance(error, KeyError) else "has other shapes"
            raise InputError(f"{self.name}: is no plain {tower.family}; it {cause}") from error
        return keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)


@dataclass(frozen=True, kw_only=True)
class BuiltInBackbone(PretrainedBackbone):
    """One with a short name, which means the same files in every release."""

    @property
    def key(self) -> str:
        return f"{self.name}-{self.checkpoint.revision[:8]}"


def _packed(texts: Sequence[str], tokenizer: Any, tower: TextTower) -> list[packing.Row]:
    tokens = [packing.shortened(tokenizer.encode(text).ids, tower.length) for text in texts]
    if tower.family == "siglip":
        return packing.padded(tokens, tower.length, tokenizer.token_to_id(tower.pad_token))
    return (packing.share_prefixes if tower.family == "clip" else packing.side_by_side)(tokens)


@cache
def _tokenizer(checkpoint: Checkpoint) -> Any:
    from tokenizers import Tokenizer

    path = checkpoint.locate(TOKENIZER)
    try:
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.padding = tokenizer.truncation = None  # Packing does both.
        return tokenizer.compile()
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path}: not a tokenizer ({error}); fetch it again") from error
