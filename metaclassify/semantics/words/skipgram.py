"""word2vec trained on a collection's own tags, each photo's tags making one sentence."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold
from metaclassify.semantics.words.optional import import_gensim

WIDTH = 100
MIN_PHOTOS = 2  # A tag that one photo carries links it to no other.
TAGS_TO_SEE = 2_000_000  # Small collections get more epochs, within the bounds below.
MIN_EPOCHS, MAX_EPOCHS = 3, 100


def sentences_of(tag_sets: Sequence[Sequence[str]]) -> list[list[str]]:
    """The folded tag sets, in an order that owes nothing to that of the photos or their tags."""
    folded = (sorted({fold(tag) for tag in tags} - {""}) for tags in tag_sets)
    return sorted(sentence for sentence in folded if sentence)


def train_skipgram(sentences: list[list[str]]) -> tuple[list[str], np.ndarray]:
    """The tags that recur, and their vectors; the same sentences give the same vectors."""
    word2vec = import_gensim("models").Word2Vec
    # More than one worker would make the result depend on thread timing, and thinning out
    # frequent words would leave a small vocabulary nothing to learn from.
    model = word2vec(vector_size=WIDTH, sg=1, min_count=MIN_PHOTOS, workers=1, sample=0, seed=0)
    model.build_vocab(sentences)
    if len(model.wv) < 2:
        raise InputError(
            "too few tags recur on several photos to train word vectors on; "
            "give a file of word vectors, or choose another tag space"
        )
    epochs = min(max(TAGS_TO_SEE // model.corpus_total_words, MIN_EPOCHS), MAX_EPOCHS)
    model.train(_Reshuffled(sentences), total_examples=len(sentences), epochs=epochs)
    # Negative sampling gives all vectors a shared part, which would swamp their cosines.
    return model.wv.index_to_key, model.wv.vectors - model.wv.vectors.mean(axis=0)


class _Reshuffled:
    """Tags have no order, so every epoch brings other ones into each other's window."""

    def __init__(self, sentences: list[list[str]]) -> None:
        self._sentences = sentences
        self._random = random.Random(0)

    def __iter__(self) -> Iterator[list[str]]:
        for sentence in self._random.sample(self._sentences, len(self._sentences)):
            yield self._random.sample(sentence, len(sentence))
