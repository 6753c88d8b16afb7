"""``synthwnet``: WordNet vectors, with those of other words imputed from their word2vec ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metaclassify.errors import InputError
from metaclassify.progress import log, progress
from metaclassify.semantics.words import store
from metaclassify.semantics.words.vectors import WordVectors

HIDDEN_WIDTHS = (2000, 1500)
BATCH_SIZE = 64
LEARNING_RATE = 0.02
EPOCHS = 50
EPOCHS_PER_CHECK = 10
VALIDATION_SHARE = 0.25
MIN_SHARED_WORDS = 8
_BLOCK_ROWS = 2048


class Imputed(WordVectors):
    """Imputes at each lookup: a table for three million words would take gigabytes."""

    def __init__(self, entry: store.Entry, w2v: WordVectors, wnet: WordVectors) -> None:
        self.key, self.width = entry.key, wnet.width
        self.validation_error = entry.notes["validation_error"]
        self._weights = list(entry.arrays.values())
        self._w2v, self._wnet = w2v, wnet

    def lookup(self, tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors, known = self._wnet.lookup(tags)
        missing = np.flatnonzero(~known)
        for start in range(0, len(missing), _BLOCK_ROWS):
            places = missing[start : start + _BLOCK_ROWS]
            sources, found = self._w2v.lookup([tags[place] for place in places])
            vectors[places[found]] = apply_network(self._weights, _scaled(sources[found]))
            known[places[found]] = True
        return vectors, known

    def knows(self, tags: Sequence[str]) -> np.ndarray:
        return np.logical_or(self._wnet.knows(tags), self._w2v.knows(tags))

    def words(self) -> list[str]:
        return list(dict.fromkeys(self._wnet.words() + self._w2v.words()))


def train_imputer(w2v: WordVectors, wnet: WordVectors) -> str:
    """Fit the network on the words that both know, store it, and return its key."""
    inputs, targets = _shared_words(w2v, wnet)
    held_out = round(VALIDATION_SHARE * len(inputs))
    mean, spread = targets[held_out:].mean(axis=0), targets.std() or np.float32(1)
    # At this learning rate, only targets of about unit variance give useful gradients.
    weights, error = _fit(inputs, (targets - mean) / spread, held_out)
    weights[-2:] = weights[-2] * spread, weights[-1] * spread + mean
    error *= float(spread) ** 2
    log.info(
        f"Imputation from {len(inputs):,} shared words has a validation error of {error:.5f}; "
        f"guessing the mean vector has {np.mean((targets[:held_out] - mean) ** 2):.5f}"
    )
    arrays = {f"weights{place}": array for place, array in enumerate(weights)}
    return store.save(arrays, {"w2v": w2v.key, "wnet": wnet.key, "validation_error": error})


def build_network(input_width: int, output_width: int) -> Any:
    """The thesis's feed-forward network. It starts at zero, which stands for the mean vector."""
    from metaclassify.framework import keras, layers

    hidden = [
        layers.Dense(width, "relu", kernel_initializer=keras.initializers.GlorotUniform(seed))
        for seed, width in enumerate(HIDDEN_WIDTHS)
    ]
    output = layers.Dense(output_width, kernel_initializer="zeros")
    network = keras.Sequential([keras.Input((input_width,)), *hidden, output])
    network.compile(keras.optimizers.SGD(LEARNING_RATE, momentum=0.9), loss="mse")
    return network


def apply_network(weights: Sequence[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The network's output, without Keras's start-up time.

    Double precision keeps a word's float32 vector the same whichever others are in the batch.
    """
    values = inputs.astype(np.float64)
    for kernel, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        values = np.maximum(values @ kernel + bias, 0)
    outputs: np.ndarray = values @ weights[-2] + weights[-1]
    return outputs


def _shared_words(w2v: WordVectors, wnet: WordVectors) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs and targets, shuffled."""
    words = wnet.words()
    places = np.random.default_rng(0).permutation(np.flatnonzero(w2v.knows(words)))
    shared = [words[place] for place in places]
    if len(shared) < MIN_SHARED_WORDS:
        raise InputError(
            f"the w2v and wnet vectors share only {len(shared)} words, too few to learn from; "
            "give w2v vectors that know more English words"
        )
    return _scaled(w2v.lookup(shared)[0]), wnet.lookup(shared)[0]


def _scaled(vectors: np.ndarray) -> np.ndarray:
    """Each vector at a mean square of one: its length tells frequency rather than meaning."""
    return vectors / np.sqrt(np.mean(vectors**2, axis=1, keepdims=True) + 1e-20)


def _fit(inputs: np.ndarray, targets: np.ndarray, held_out: int) -> tuple[list[np.ndarray], float]:
    """The best weights by the first ``held_out`` rows, and their error; stops when it rises."""
    network = build_network(inputs.shape[1], targets.shape[1])
    random = np.random.default_rng(0)
    best_weights, least_error = network.get_weights(), float(np.mean(targets[:held_out] ** 2))
    for epoch in progress(range(1, EPOCHS + 1), title="Learning to impute", unit="epochs"):
        order = random.permutation(np.arange(held_out, len(inputs)))
        for rows in np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
            network.train_on_batch(inputs[rows], targets[rows])
        if epoch % EPOCHS_PER_CHECK == 0:
            error = network.evaluate(inputs[:held_out], targets[:held_out], _BLOCK_ROWS, verbose=0)
            if not error < least_error:
                break
            best_weights, least_error = network.get_weights(), float(error)
    return best_weights, least_error
