"""Self-contained HTML pages: one file, no server, no network.

A page is a Jinja template that starts with ``{% extends "page" %}`` and fills the blocks
``style``, ``body`` and ``script``. In it, ``inline("name.js")`` gives the text of a file beside
the template, ``picture | data_url`` embeds JPEG bytes, and ``value | tojson`` hands data to a
script. Everything else is escaped, so users' text stays text.
"""

from base64 import b64encode
from pathlib import Path

import jinja2
from markupsafe import Markup

from metaclassify.storage import Output, StrPath

_FRAME = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
img-src data: blob: file:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
{{ base_style }}
{% block style %}{% endblock %}
</style>
</head>
<body>
{% block body %}{% endblock %}
<script>{% block script %}{% endblock %}</script>
</body>
</html>
"""


def write_page(path: StrPath, template: Path, *, title: str, **values: object) -> None:
    """Render ``template`` with ``values``, and write it to ``path`` whole or not at all."""
    environment = jinja2.Environment(
        loader=jinja2.DictLoader({"page": _FRAME}),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = data_url
    pieces = environment.from_string(template.read_text(encoding="utf-8")).stream(
        title=title,
        base_style=_verbatim(Path(__file__).with_name("page.css")),
        inline=lambda name: _verbatim(template.with_name(name)),
        **values,
    )
    with Output.at(path, "page").draft() as draft, draft.open("wb") as page:
        # A file name need not be valid Unicode.
        pieces.dump(page, encoding="utf-8", errors="backslashreplace")


def data_url(content: bytes, media_type: str = "image/jpeg") -> str:
    """An address that holds the picture itself."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _verbatim(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))
