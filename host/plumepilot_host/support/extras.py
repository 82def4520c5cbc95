"""Libraries that a plain install leaves out."""

import contextlib
from collections.abc import Iterator

from plumepilot_core.errors import InputError, no_build

LATE = ("cluster",)  # the extras whose library has no build for the newest Python, as pyproject.toml says


@contextlib.contextmanager
def needing(extra: str, use: str, also: str = "") -> Iterator[None]:
    """Round an import, so that its failure gives the command that mends it."""
    try:
        yield
    except ImportError as error:
        cure = f"pip install 'plumepilot[{extra}]'"
        cause = no_build(str(error.name)) if extra in LATE else None
        if cause:
            raise InputError(f"{use} needs {cause}, and there run {cure}") from error
        raise InputError(f"{use} needs {error.name}: {cure}. {also}".strip()) from error
