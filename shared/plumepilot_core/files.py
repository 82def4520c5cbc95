"""Reading users' text files, and writing files so that a crash leaves the old version or the new one."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from plumepilot_core.errors import InputError

MAX_TEXT_BYTES = 4_000_000  # for models, scenarios and configurations; real ones have a few kB


_folders = ContextVar[tuple[Path, ...]]("folders", default=())


@contextlib.contextmanager
def only_within(*folders: Path) -> Iterator[None]:
    """Meanwhile, this thread reads no file elsewhere, whatever names or links lead there."""
    token = _folders.set(tuple(folder.resolve() for folder in folders))
    try:
        yield
    finally:
        _folders.reset(token)


def read_bytes(path: Path, limit: int) -> bytes:
    if (folders := _folders.get()) and not any(map(path.resolve().is_relative_to, folders)):
        raise InputError(f"{path} leads outside {folders[0]}")
    try:
        with path.open("rb") as file:
            # A pipe has no size, so it is read up to the limit.
            data = b"" if (size := os.fstat(file.fileno()).st_size) > limit else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if max(size, len(data)) > limit:
        raise InputError(f"{path}: larger than the limit of {limit / 1e6:g} MB")
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def write_atomically(path: Path, content: str | bytes, private: bool = False) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file's name")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_format(path: Path, found: object, newest: int) -> None:
    """Refuse a file whose format version this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"{path}: 'format' must be a version number such as {newest}, not {found!r}")
    if found > newest:
        raise InputError(f"{path}: format {found} is too new; this release reads up to {newest}. Update PlumePilot")
