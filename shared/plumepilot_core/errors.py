"""The errors that commands show to users without a traceback."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument is wrong; the message names which, and why."""


class WriteError(OSError):
    """A file could not be written. It takes the error's number, its words and the file's name."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}; nothing was replaced"


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def no_build(library: str) -> str:
    """For onnxruntime and Ray: why this Python cannot have the library, and what to do. Empty if it can."""
    if sys.version_info < (3, 15):
        return ""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"{library}, which has no build for Python {version} yet; install PlumePilot on Python 3.14"
