"""Build the manual with ``sphinx-build -W docs build/manual``."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

import metaclassify

project = "metaclassify"
release = metaclassify.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]

default_role = "py:obj"
highlight_language = "none"
autodoc_class_signature = "separated"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
maximum_signature_line_length = 88
html_show_copyright = False
html_theme_options = {"page_width": "1140px"}


def link_pages(app: Sphinx, doctree: nodes.document) -> None:
    """Pages link to ``page.rst``, which works in a repository browser; here it is ``page.html``."""
    for link in list(doctree.findall(nodes.reference)):
        file, mark, section = link.get("refuri", "").partition("#")
        if ":" in file or not file.endswith(".rst"):
            continue
        if not (app.srcdir / file).is_file():
            logging.getLogger(__name__).warning("no such page: %s", file, location=link)
        elif file.startswith("../"):  # The README and the changelog are not part of the manual.
            link.replace_self(link.children)
        else:
            link["refuri"] = f"{file.removesuffix('.rst')}.html{mark}{section}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_pages)
