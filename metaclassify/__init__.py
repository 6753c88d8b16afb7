"""Label photos from their pixels, their tags, and other photos with similar tags."""

__version__ = "0.1.0"
