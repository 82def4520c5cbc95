"""Writing a run log: one JSON object on each line, so that one that was cut short is readable. See docs/formats.md."""

import contextlib
import errno
import itertools
import json
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from plumepilot_device.outcome import RobotFault

FORMAT = 2
BACKLOG = 5000  # records that may wait for a slow card: a quarter of an hour's
SYNC_SECONDS = 1.0

Record = dict[str, Any]


class RunLog:
    """Threads do the writing, so a slow or full disk can cost the log but cannot hold up the loop.

    `watch` is called with each record in a thread of its own, because a terminal can block too.
    """

    def __init__(self, folder: Path, header: Record, watch: Callable[[Record], None] = lambda record: None) -> None:
        self.problem = ""  # why the log is incomplete, if it is
        self.map_words = ""  # where the run's map was saved, if it has one
        self._file: BinaryIO | None = None
        self._synced_at = -math.inf
        try:
            self._create_file(folder)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise RobotFault(f"cannot start a log in {folder}: {error.strerror}; see 'log.folder'") from error
            self.problem = str(error.strerror)
        self._disk = _Worker(self._store)
        self._screen = _Worker(watch)
        self.write("header", format=FORMAT, started=time.strftime("%Y-%m-%dT%H:%M:%S%z"), **header)

    def _create_file(self, folder: Path) -> None:
        """Named by the time, and numbered if that name is taken."""
        stamp = time.strftime("%Y%m%d-%H%M%S")
        self.path = folder / f"run-{stamp}.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                self._file = self.path.open("xb", buffering=0)
                return
            self.path = folder / f"run-{stamp}-{number}.jsonl"

    def write(self, kind: str, **fields: object) -> None:
        record = {"kind": kind, **fields}
        if not self._disk.put(record):
            self.problem = "the disk could not keep up"
        if kind not in ("state", "scan"):
            self._screen.put(record)

    def _store(self, record: Record) -> None:
        if not self._file:
            return
        try:
            line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
            if self._file.write(line) < len(line):
                raise OSError("the disk is full")
            if time.monotonic() - self._synced_at > SYNC_SECONDS or record["kind"] == "end":
                os.fsync(self._file.fileno())
                self._synced_at = time.monotonic()
        except OSError as error:
            self.problem = error.strerror or str(error)
            self._close_file()

    def _close_file(self) -> None:
        file = self._file
        self._file = None
        with contextlib.suppress(OSError):
            if file:
                file.close()

    def close(self) -> None:
        if self._disk.finish(10):
            self._close_file()
        else:
            self.problem = "the disk could not keep up"
        self._screen.finish(1)


class _Worker:
    def __init__(self, work: Callable[[Record], None]) -> None:
        self._queue = queue.SimpleQueue[Record | None]()
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[Record], None]) -> None:
        for record in iter(self._queue.get, None):
            work(record)

    def put(self, record: Record) -> bool:
        """False if the record was dropped. A run's end never is."""
        room = self._queue.qsize() < BACKLOG or record["kind"] == "end"
        if room:
            self._queue.put(record)
        return room

    def finish(self, seconds: float) -> bool:
        """False if the work was not done within these seconds."""
        self._queue.put(None)
        self._thread.join(seconds)
        return not self._thread.is_alive()
