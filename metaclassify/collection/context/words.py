"""The words of a photo's texts, which a model reads beside its tags."""

import html
import re
import sys
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import lru_cache

from metaclassify.collection.photos import Context, Photo
from metaclassify.keywords.spelling import distinct, fold

MAX_WORDS = 100
MIN_TEXTS_TO_STORE = 3

_MARKUP = re.compile(r"<[^<>]*>|https?://\S+")
# Runs between spaces and punctuation. The usual \w would cut words at Indic vowel signs.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\xa1-\xbf\u2000-\u206f\u3000-\u303f\uff01-\uff1f]+")
_STOP_WORDS = frozenset(
    """
    about after all also am an and any are as at be been before but by can did do during for from
    had has have he her here him his how if in into is it its just me my near no not of off on onto
    or our over she so some than that the their them then there these they this those to too under
    up us very was we were what when where which while who will with you your
    image images img photo photograph photos picture pictures showing shows tagged taken
    au aux avec dans de des du en et la le les sur un une
    auf das dem den der die ein eine im mit und von
    al con da del della di el il las los para por una
    """.split()  # noqa: SIM905
)
_FOLDER_STOP_WORDS = frozenset({"dcim", "export", "exports", "originals", "takeout", "google"})


def input_words(photo: Photo, hidden: Container[str] = ()) -> tuple[str, ...]:
    """The photo's tags, and the words of its people, places, titles, folder, albums and captions.

    The words are inputs, and never its keywords. Names stay whole. Tags and names whose folded
    form is ``hidden`` are left out, as programs copy a face's or a place's name into the keywords.
    """
    context = photo.context or Context()
    names = (*photo.tags, *context.people, *context.places)
    filed = (word for name in (context.folder, *context.albums) for word in _folder_words(name))
    titled, captioned = (words_in(" ".join(texts)) for texts in (context.titles, context.captions))
    words = [*titled, *filed, *captioned][:MAX_WORDS]
    return distinct([*(name for name in names if fold(name) not in hidden), *words])


def storable_words(photos: Sequence[Photo], hidden: Container[str] = ()) -> list[tuple[str, ...]]:
    """Each photo's tags, and those of its other words that a model may keep statistics of.

    They are the words that several different titles or captions have in lower case. A word with a
    capital may name a person or a place, and a rare one could betray its caption.
    """
    contexts = [photo.context for photo in photos if photo.context]
    texts = {text for context in contexts for text in (*context.titles, *context.captions)}
    uses = Counter(word for text in texts for word in set(_tokens(text)))
    names = {name for context in contexts for name in (*context.places, *context.people)}
    common = {word for word, count in uses.items() if count >= MIN_TEXTS_TO_STORE}
    common -= set(words_in(" ".join(names)))
    return [
        distinct(
            [
                *(tag for tag in photo.tags if fold(tag) not in hidden),
                *(word for word in input_words(replace(photo, tags=()), hidden) if word in common),
            ]
        )
        for photo in photos
    ]


def words_in(text: str) -> list[str]:
    """In lower case, without markup, numbers, single letters and the commonest small words."""
    return [
        sys.intern(word)
        for word in map(str.lower, _tokens(text))
        if not (word in _STOP_WORDS or word.isdigit() or (len(word) == 1 and word.isascii()))
    ]


def _tokens(text: str) -> list[str]:
    return _WORD.findall(html.unescape(_MARKUP.sub(" ", text)))


@lru_cache(maxsize=4096)
def _folder_words(name: str) -> list[str]:
    """``100CANON`` and ``day2`` say nothing about a photo."""
    words = words_in(name.encode(errors="replace").decode())
    return [x for x in words if x not in _FOLDER_STOP_WORDS and not any(map(str.isdigit, x))]
