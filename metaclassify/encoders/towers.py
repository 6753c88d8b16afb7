"""What a network's weights do not say about it. A model file records these, as JSON."""

from dataclasses import dataclass

from metaclassify.encoders.packing import ROW_TOKENS
from metaclassify.errors import SettingsError

FAMILIES = ("clip", "siglip", "dinov2", "resnet", "distilbert")
"""Each is a module beside this one, with an ``image_tower``, a ``text_tower`` or both."""
ACTIVATIONS = ("quick_gelu", "gelu", "gelu_pytorch_tanh", "swiglu", "relu")

Colour = tuple[float, ...]
CLIP_COLOURS = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
SIGLIP_COLOURS = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
IMAGENET_COLOURS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Tower:
    family: str
    heads: int
    activation: str
    epsilon: float
    """Of the layer normalisations."""

    def __post_init__(self) -> None:
        if self.family not in FAMILIES or self.activation not in ACTIVATIONS:
            raise SettingsError(f"a {self.family} network with {self.activation} is not supported")
        if not (isinstance(self.heads, int) and isinstance(self.epsilon, float)):
            raise SettingsError("the number of heads or the epsilon is not a number")


@dataclass(frozen=True)
class ImageTower(Tower):
    mean: Colour
    deviation: Colour
    """With ``mean``, these standardise pixels in 0..1."""


@dataclass(frozen=True)
class TextTower(Tower):
    length: int = ROW_TOKENS
    """The most tokens that are read of a text."""
    pad_token: str = "</s>"
    """SigLIP reads its padding too."""
