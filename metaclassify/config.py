"""How networks are run: the options of ``--dtype`` and ``--weights``, for any caller."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from metaclassify.errors import SettingsError

DTYPES = ("int8", "bfloat16", "float32")


class Config(NamedTuple):
    dtype: str | None = None
    weights: str | None = None

    def over(self, other: Config) -> Config:
        """These options, and the other's where these are not set."""
        return Config(self.dtype or other.dtype, self.weights or other.weights)

    def resolved(self) -> Config:
        """Completed from the enclosing `config_context`, and then from the environment."""
        variables = Config(
            os.getenv("METACLASSIFY_DTYPE") or None, os.getenv("METACLASSIFY_WEIGHTS") or None
        )
        config = self.over(get_config()).over(variables)
        _check_dtype("METACLASSIFY_DTYPE", config.dtype)
        return config


_config: ContextVar[Config | None] = ContextVar("config", default=None)


def get_config() -> Config:
    """The options of the enclosing `config_context`."""
    return _config.get() or Config()


@contextmanager
def config_context(
    dtype: str | None = None, weights: str | os.PathLike[str] | None = None
) -> Iterator[None]:
    """Set options for the code in this block, and for the classifiers that it makes or loads.

    :param dtype: The backbone's arithmetic: ``int8``, ``bfloat16`` or ``float32``.
    :param weights: A folder with the backbone's files, in place of downloading them.
    """
    _check_dtype("dtype", dtype)
    folder = None if weights is None else os.path.abspath(weights)
    token = _config.set(Config(dtype, folder).over(get_config()))
    try:
        yield
    finally:
        _config.reset(token)


def _check_dtype(name: str, dtype: str | None) -> None:
    if dtype not in (None, *DTYPES):
        raise SettingsError(f"{name} is {dtype!r}; use one of {', '.join(DTYPES)}")
