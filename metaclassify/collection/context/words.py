"""The words of a photo's texts, which a model reads beside its tags."""

import html
import re
import sys
from functools import lru_cache

from metaclassify.collection.photos import Photo
from metaclassify.keywords.spelling import distinct

MAX_WORDS = 100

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


def input_words(photo: Photo) -> tuple[str, ...]:
    """The photo's tags, and then its ``text_words``. They are inputs, and never its keywords."""
    words = text_words(photo)
    return distinct(photo.tags + words) if words else photo.tags


def text_words(photo: Photo) -> tuple[str, ...]:
    """From its people, places, titles, folder, albums and captions. Names stay whole."""
    if not (context := photo.context):
        return ()
    filed = (word for name in (context.folder, *context.albums) for word in _folder_words(name))
    titled, captioned = (words_in(" ".join(texts)) for texts in (context.titles, context.captions))
    return distinct([*context.people, *context.places, *titled, *filed, *captioned])[:MAX_WORDS]


def words_in(text: str) -> list[str]:
    """In lower case, without markup, numbers, single letters and the commonest small words."""
    words = _WORD.findall(html.unescape(_MARKUP.sub(" ", text)).lower())
    return [
        sys.intern(word)
        for word in words
        if not (word in _STOP_WORDS or word.isdigit() or (len(word) == 1 and word.isascii()))
    ]


@lru_cache(maxsize=4096)
def _folder_words(name: str) -> list[str]:
    """``100CANON`` and ``day2`` say nothing about a photo."""
    words = words_in(name.encode(errors="replace").decode())
    return [x for x in words if x not in _FOLDER_STOP_WORDS and not any(map(str.isdigit, x))]
