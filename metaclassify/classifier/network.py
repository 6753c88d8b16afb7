"""A classifier's Keras model, and the quickest way to its logits."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from metaclassify.classifier.container import damaged
from metaclassify.encoders.runtime import converted, exact_lite
from metaclassify.errors import MetaclassifyError
from metaclassify.models.draws import batch_logits, batches
from metaclassify.models.inputs import ModelInputs
from metaclassify.parallel import in_threads

if TYPE_CHECKING:
    from metaclassify.framework import keras


class Network:
    """A model in memory, which Keras runs."""

    def __init__(self, build: Callable[[], keras.Model]) -> None:
        self._build = build
        self._turn = threading.Lock()

    @cached_property
    def model(self) -> keras.Model:
        return self._build()

    def content(self) -> bytes:
        """The bytes of its Keras ``.h5`` file."""
        from metaclassify.framework import network_to_bytes

        return network_to_bytes(self.model)

    def logits(self, inputs: ModelInputs) -> np.ndarray:
        with self._turn:  # Keras uses all the cores by itself, and traces its graph on first use.
            return self._scorer(inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredNetwork, (self.content(), Path("a pickled model"))

    @cached_property
    def _scorer(self) -> Callable[[ModelInputs], np.ndarray]:
        from metaclassify.models.scoring import Scorer

        return Scorer(self.model)


class StoredNetwork(Network):
    """A model from a file. A CPU runs the same graph under LiteRT, in float32.

    It is converted once, and from then on needs no TensorFlow, whose import is most of a short job.
    """

    def __init__(self, content: bytes, file: Path) -> None:
        super().__init__(self._opened)
        self._content, self._file = content, file
        self._key = f"model-{xxhash.xxh3_128_hexdigest(content)}"
        self._lite = exact_lite(self._key, self._scoring_graph)
        if self._lite is None:
            self.model = self._opened()

    def conversion(self) -> Path:
        """The LiteRT file in the cache."""
        return converted(self._key, self._scoring_graph, int8=False)

    def content(self) -> bytes:
        return super().content() if self._is_in_keras() else self._content

    def logits(self, inputs: ModelInputs) -> np.ndarray:
        if (lite := self._lite) is None or self._is_in_keras():
            return super().logits(inputs)

        def graph(batch: dict[str, np.ndarray]) -> np.ndarray:
            return lite(*(batch[name] for name in sorted(batch)))

        score = partial(batch_logits, graph, inputs)
        return np.concatenate(list(in_threads(score, batches(inputs))))

    def _is_in_keras(self) -> bool:
        """Whoever was given the Keras model may have changed its weights."""
        return "model" in vars(self)

    def _scoring_graph(self) -> keras.Model:
        from metaclassify.models.scoring import drawing_clone

        model = self._opened()
        return drawing_clone(model) if "mask" in model.input else model

    def _opened(self) -> keras.Model:
        from metaclassify.framework import network_from_bytes

        try:
            return network_from_bytes(self._content)
        except MemoryError, MetaclassifyError:
            raise
        except Exception as error:  # Keras passes on whatever a damaged layer's code raises.
            raise damaged(self._file) from error
