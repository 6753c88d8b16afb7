"""The tag spaces by name. A new one is a subclass of ``TagSpace``, and a line here."""

from metaclassify.semantics.binary import BinarySpace
from metaclassify.semantics.lexical import WordSpace
from metaclassify.semantics.space import TagSpace
from metaclassify.semantics.text import TextSpace

SPACES: dict[str, type[TagSpace]] = {
    "id": BinarySpace,
    "text": TextSpace,
    "w2v": WordSpace,
    "wnet": WordSpace,
    "synthwnet": WordSpace,
}
