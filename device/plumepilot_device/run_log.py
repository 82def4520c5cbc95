"""Run logs: one JSON object on each line, so that a log that was cut short is still readable. See docs/formats.md."""

import itertools
import json
import os
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_core.errors import InputError
from plumepilot_core.files import check_format
from plumepilot_device.faults import RobotFault

FORMAT = 1
MAX_BYTES = 1_000_000_000  # about three weeks of driving
BACKLOG = 20_000  # records that may wait for a slow card
SYNC_SECONDS = 1.0

Record = dict[str, Any]


class RunLog:
    """A thread does the writing, so a slow or full disk can cost the log but cannot hold up the loop.

    `watch` is called in that thread with each record, for the same reason: a terminal can block too.
    """

    def __init__(self, folder: Path, header: Record, watch: Callable[[Record], None] = lambda record: None) -> None:
        self.problem = ""  # why the log is incomplete, if it is
        self._watch, self._queue = watch, queue.Queue[Record | None](BACKLOG)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stamp = time.strftime("%Y%m%d-%H%M%S")
            names = (folder / f"run-{stamp}{f'-{n}' if n else ''}.jsonl" for n in itertools.count())
            self.path = next(path for path in names if not path.exists())
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise RobotFault(f"cannot start a log in {folder}: {error.strerror}; see 'log.folder'") from error
        self.write("header", format=FORMAT, started=time.strftime("%Y-%m-%dT%H:%M:%S%z"), **header)
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def write(self, kind: str, **fields: Any) -> None:
        self._put({"kind": kind, **fields})

    def _put(self, record: Record | None) -> None:
        try:
            self._queue.put_nowait(record)
        except queue.Full:
            self.problem = "the disk could not keep up"

    def _drain(self) -> None:
        synced_at, failed = -SYNC_SECONDS, False
        with self._file:
            while (record := self._queue.get()) is not None:
                try:
                    line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
                    if not failed and self._file.write(line) < len(line):
                        raise OSError("the disk is full")
                    if not failed and (time.monotonic() - synced_at > SYNC_SECONDS or record["kind"] == "end"):
                        os.fsync(self._file.fileno())
                        synced_at = time.monotonic()
                except OSError as error:
                    self.problem, failed = error.strerror or str(error), True
                self._watch(record)

    def close(self) -> None:
        self._put(None)
        self._thread.join(timeout=10)


class Run(NamedTuple):
    header: Record
    states: list[Record]
    decisions: list[Record]
    gate: list[Record]
    end: Record | None  # None if the run was cut short


def read_log(path: Path) -> Run:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB")
        # A power cut can leave half a line, or a block of zeros, at the end.
        *lines, last = path.read_bytes().rstrip(b"\x00").split(b"\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    kinds: dict[str, list[Record]] = {"header": [], "state": [], "decision": [], "gate": [], "end": []}
    for number, line in enumerate([*lines, last], 1):
        try:
            if line.strip():
                record = json.loads(line)
                if record["kind"] == "header":
                    check_format(path, record.get("format"), FORMAT)
                kinds[record["kind"]].append(record)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            if number <= len(lines):
                raise InputError(f"{path}, line {number}: not a record of a run log") from error
    if len(kinds["header"]) != 1:
        raise InputError(f"{path}: not a run log, which has one header, on its first line")
    return Run(kinds["header"][0], kinds["state"], kinds["decision"], kinds["gate"], next(iter(kinds["end"]), None))
