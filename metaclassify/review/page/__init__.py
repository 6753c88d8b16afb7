"""The page's HTML, style and scripts as one document, and the data that both of its forms share."""

import json
import secrets
from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from metaclassify.classifier.prediction import Neighbour, Prediction

MAX_NEIGHBOURS = 6
MAX_RUNNERS_UP = 3
MIN_RUNNER_UP_SCORE = 0.05

_FOLDER = Path(__file__).parent

Json = dict[str, Any]


def render(title: str, data: Json | None = None) -> bytes:
    """The page. With ``data`` it stands alone; without, it asks the server that sent it."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string((_FOLDER / "page.html").read_text(encoding="utf-8"))
    # An import map lets the scripts be modules inside a single file, with no build step.
    modules = {
        f"page/{script.name}": data_url(script.read_bytes(), "text/javascript;charset=utf-8")
        for script in sorted(_FOLDER.glob("*.js"))
    }
    # No text in the data can know the data's own hash, and the same data gives the same file.
    nonce = sha256(json.dumps(data).encode()).hexdigest() if data else secrets.token_hex()
    page = template.render(
        title=title,
        data=data,
        modules=modules,
        style=Markup((_FOLDER / "page.css").read_text(encoding="utf-8")),
        nonce=nonce,
    )
    return page.encode(errors="backslashreplace")  # A file name need not be valid Unicode.


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def explanation(prediction: Prediction, picture_of: Callable[[Neighbour], int | None]) -> Json:
    """What is behind a photo's labels; the page puts it into words."""

    def shown(neighbour: Neighbour) -> Json:
        return {
            "picture": picture_of(neighbour),
            "labels": neighbour.labels,
            "tags": neighbour.shared_tags,
        }

    reasons = [
        {
            "label": label,
            "context": reason.context,
            "tags": [(tag, rounded(effect)) for tag, effect in reason.tags],
            "neighbours": [(shown(x), rounded(effect)) for x, effect in reason.neighbours],
        }
        for label, reason in prediction.reasons.items()
    ]
    return {"reasons": reasons, "nearest": list(map(shown, prediction.neighbours[:MAX_NEIGHBOURS]))}


def rounded(number: float) -> float:
    return round(float(number), 4)
