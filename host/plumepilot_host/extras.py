"""Libraries that a plain install leaves out."""

import contextlib
from collections.abc import Iterator

from plumepilot_core.errors import InputError


@contextlib.contextmanager
def needing(extra: str, use: str, also: str = "") -> Iterator[None]:
    """Round an import, so that its failure gives the command that mends it."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{use} needs {error.name}: pip install 'plumepilot[{extra}]'. {also}".strip()) from error
