"""Which of a collection's keywords could be worth learning, by their words and counts."""

import re
from collections import Counter
from collections.abc import Mapping

from metaclassify.keywords.spelling import fold

LEAST_EXAMPLES = 5
MOST_CANDIDATES = 300
_PHOTOS_AN_EXAMPLE = 2000
_NEARLY_ALL = 0.9

# These say how a photo was made, filed or praised, and nothing about what it shows.
_NOT_A_SUBJECT = re.compile(
    r"""[\W\d_]+ | [a-z]{0,3}[ -]?\d+[a-z]{0,2} | .*\d\ ?mm.* | .*[:=].*
    | (canon|nikon|nikkor|sony|pentax|olympus|fuji(film)?|leica|lumix|panasonic|sigma|tamron|kodak
       |iphone|eos|dslr|powershot)(\b|\d|eos|d\d).*
    | .*(flickr|instagram|interesting|award|favou?rite|geotag).* | .*faves? | explored?
    | (my\ ?)?(photo|photograph|photography|picture|pic|image|foto)s?
    | edited|export(ed)?|import(ed)?|jpe?g|raw|select(ed)?|to\ ?do|untitled|best|digital""",
    re.VERBOSE,
)


def candidate_keywords(uses: Mapping[str, int], photos: int) -> dict[str, int]:
    """The commonest keywords that may name a subject, each with its number of photos."""
    least = max(LEAST_EXAMPLES, min(photos // _PHOTOS_AN_EXAMPLE, 20))
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for keyword in sorted(uses, key=lambda keyword: (-uses[keyword], keyword)):
        totals[spellings.setdefault(fold(keyword), keyword)] += uses[keyword]
    candidates = [
        (keyword, count)
        for keyword, count in totals.most_common()
        if least <= count <= _NEARLY_ALL * photos and not _NOT_A_SUBJECT.fullmatch(fold(keyword))
    ]
    return dict(candidates[:MOST_CANDIDATES])
