"""One command at a time in a folder that it keeps writing to."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import writing
from plumepilot_core.files.outputs import refuse_file_as_folder

LOCK = ".plumepilot-lock"


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """The system frees the lock however the process ends. A folder that was made for nothing is removed again."""
    refuse_file_as_folder(folder)
    new = not folder.exists()
    lock = FileLock(folder / LOCK, blocking=False)
    with writing(folder / LOCK):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another command is writing to {folder}; let it end, or choose another --out") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink()  # while it is still held, so that it cannot be the next command's
            if new:
                folder.rmdir()  # only if it is empty
        lock.release()
