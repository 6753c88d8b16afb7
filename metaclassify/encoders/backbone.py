"""A backbone turns pixels into features; some have a text tower into the same space."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from metaclassify.encoders.checkpoint import Checkpoint
from metaclassify.encoders.packing import ROW_TOKENS, Packer
from metaclassify.encoders.runtime import batch_size, chosen_dtype, runner
from metaclassify.parallel import batched


@dataclass(frozen=True, kw_only=True)
class Backbone:
    name: str
    width: int
    """How many features a photo has."""
    patch_width: int = 0
    """The width of a patch token, or 0 for a network that has none."""
    patch_extremes: bool = True
    """Whether the patches' maximum and minimum follow their mean."""
    text_width: int = 0
    """Equal to ``width`` where a text tower shares the features' space, and otherwise 0."""
    side: int = 224
    share: float | None = None
    """The central square's part of the shorter side; ``None`` squeezes in the whole photo."""
    use_profile: bool = True
    """Whether a photo's colour profile is applied."""

    @property
    def blocks(self) -> dict[str, int]:
        """The width of each block of features, in the order in which the network gives them."""
        widths = {
            "features": self.width,
            "patch_mean": self.patch_width,
            "patch_extremes": 2 * self.patch_width * self.patch_extremes,
        }
        return {name: width for name, width in widths.items() if width}

    @property
    def key(self) -> str:
        """Names these weights in the cache."""
        return self.name

    @property
    def features_key(self) -> str:
        """Names in the cache all that a photo's features depend on, but for the arithmetic."""
        view = f"{self.share or 'whole'}{'-srgb' * self.use_profile}"
        return f"{self.key}-{view}-{sum(self.blocks.values())}"

    def dtype(self) -> str:
        return chosen_dtype()

    def image_network(self) -> Any:
        """The ``keras.Model`` from (batch, side, side, 3) pixels in 0..255 to features."""
        raise TypeError(f"{self.name} has no network")

    def encode_images(self, pixels: np.ndarray, dtype: str) -> np.ndarray:
        return runner(f"{self.key}-image", dtype, self.image_network)(pixels)

    def encode_texts(self, texts: Sequence[str], dtype: str) -> np.ndarray:
        """(texts, text_width). Sorted texts are quicker, as they share their beginnings."""
        raise TypeError(f"{self.name} has no text tower")


@dataclass(frozen=True, kw_only=True)
class PublishedBackbone(Backbone):
    checkpoint: Checkpoint
    module: str
    """The module beside this one with its ``image_tower``, and ``text_tower`` if it has one."""
    pack: Packer | None = None

    @property
    def key(self) -> str:
        return f"{self.name}-{self.checkpoint.revision[:8]}"

    def image_network(self) -> Any:
        from metaclassify.framework import keras

        return self._network("image_tower", [keras.Input((self.side, self.side, 3))])

    def text_network(self) -> Any:
        from metaclassify.framework import keras

        tokens, positions = (keras.Input((ROW_TOKENS,), dtype="int32") for _ in range(2))
        bias = keras.Input((1, ROW_TOKENS, ROW_TOKENS))
        return self._network("text_tower", [tokens, positions, bias])

    def encode_texts(self, texts: Sequence[str], dtype: str) -> np.ndarray:
        if self.pack is None:
            return super().encode_texts(texts, dtype)
        tokenizer = _tokenizer(self.checkpoint)
        run = runner(f"{self.key}-text", dtype, self.text_network)
        vectors = []
        for rows in batched(self.pack([tokenizer.encode(t).ids for t in texts]), batch_size(dtype)):
            outputs = run(*map(np.stack, zip(*(row.arrays() for row in rows), strict=True)))
            vectors += [output[row.ends] for output, row in zip(outputs, rows, strict=True)]
        return np.concatenate(vectors)

    def _network(self, tower: str, inputs: list[Any]) -> Any:
        from metaclassify.framework import keras

        lay = getattr(import_module(f"{__package__}.{self.module}"), tower)
        outputs = lay(self.checkpoint.weights(), *inputs)
        return keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)


@dataclass(frozen=True, kw_only=True)
class TrainedBackbone(Backbone):
    """A network that the user trained, held as the bytes of its ``.h5`` file."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, content: bytes, width: int, side: int) -> "TrainedBackbone":
        name = f"trained-{xxhash.xxh3_64_hexdigest(content)}"
        return cls(name=name, width=width, side=side, content=content)

    def dtype(self) -> str:
        return "float32"

    def image_network(self) -> Any:
        from metaclassify.framework import network_from_bytes

        return network_from_bytes(self.content)


@cache
def _tokenizer(checkpoint: Checkpoint) -> Any:
    from tokenizers import Tokenizer

    path: Path = checkpoint.locate("tokenizer.json")
    return Tokenizer.from_file(str(path)).compile()
