"""A backbone turns pixels into features; some have a text tower into the same space."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xxhash

from metaclassify.config import Config
from metaclassify.encoders.runtime import (
    cache_entry,
    converted,
    default_dtype,
    exact_runner,
    runner,
)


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
    """Off for format 1, which knew neither colour profiles nor tiles."""
    max_tiles: ClassVar[int] = 0
    """A panorama is also seen in up to so many square tiles."""
    config: Config = field(default_factory=Config)
    """The options under which it was found. It keeps them in any thread or process."""

    @property
    def parts(self) -> dict[str, Backbone]:
        """The networks that see each photo, by the ending of their blocks' names."""
        return {"": self}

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
        return self.config.resolved().dtype or default_dtype()

    def image_network(self) -> Any:
        """The ``keras.Model`` from (batch, side, side, 3) pixels in 0..255 to features."""
        raise TypeError(f"{self.name} has no network")

    def encode_images(self, pixels: np.ndarray, dtype: str) -> np.ndarray:
        return runner(f"{self.key}-image", dtype, self.image_network)(pixels)

    def encode_texts(self, texts: Sequence[str], dtype: str) -> np.ndarray:
        """(texts, text_width). Sorted texts are quicker, as they share their beginnings."""
        raise TypeError(f"{self.name} has no text tower")

    def knows(self, word: str) -> bool:
        """Whether the text tower has a token for the whole word. This runs no network."""
        return True

    def image_files(self) -> dict[str, Path]:
        """What reading pixels needs without TensorFlow, by each file's name in a cache."""
        return {}

    def text_files(self) -> dict[str, Path]:
        """The same for reading text."""
        return {}


@dataclass(frozen=True, kw_only=True)
class TrainedBackbone(Backbone):
    """A network that the user trained, held as the bytes of its ``.h5`` file."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, content: bytes, width: int, side: int) -> TrainedBackbone:
        name = f"trained-{xxhash.xxh3_64_hexdigest(content)}"
        return cls(name=name, width=width, side=side, content=content)

    def dtype(self) -> str:
        return "float32"

    def image_network(self) -> Any:
        from metaclassify.framework import network_from_bytes

        return network_from_bytes(self.content)

    def encode_images(self, pixels: np.ndarray, dtype: str) -> np.ndarray:
        return exact_runner(f"{self.key}-image", self.image_network)(pixels)

    def image_files(self) -> dict[str, Path]:
        return cache_entry(converted(f"{self.key}-image", self.image_network, int8=False))


@dataclass(frozen=True, kw_only=True)
class CombinedBackbone(Backbone):
    """Several backbones, each with its own blocks. The first gives ``features``, and reads text."""

    members: tuple[Backbone, ...]

    @classmethod
    def of(cls, members: Sequence[Backbone]) -> CombinedBackbone:
        first = members[0]
        return cls(
            name="+".join(member.name for member in members),
            width=first.width,
            text_width=first.text_width,
            side=first.side,
            config=first.config,
            members=tuple(members),
        )

    @property
    def parts(self) -> dict[str, Backbone]:
        numbered = enumerate(self.members, 1)
        return {f"_{number}" * (number > 1): member for number, member in numbered}

    @property
    def blocks(self) -> dict[str, int]:
        parts = self.parts.items()
        return {name + end: width for end, part in parts for name, width in part.blocks.items()}

    @property
    def key(self) -> str:
        return self.members[0].key

    def encode_texts(self, texts: Sequence[str], dtype: str) -> np.ndarray:
        return self.members[0].encode_texts(texts, dtype)

    def knows(self, word: str) -> bool:
        return self.members[0].knows(word)

    def image_files(self) -> dict[str, Path]:
        return {name: path for x in self.members for name, path in x.image_files().items()}

    def text_files(self) -> dict[str, Path]:
        return self.members[0].text_files()
