"""Reading a run log of any format so far, whole or cut short."""

import base64
import binascii
import codecs
import json
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_core.catalogue import AnyModel, load_any
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.net import LAYERS
from plumepilot_core.files.access import check_format, read_lines
from plumepilot_core.files.toml_settings import build
from plumepilot_core.trackers.model import NETWORK
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import FORMAT, Record

MAX_BYTES = 1_000_000_000  # about 15 hours of exploring, three days of searching with a lidar, and three weeks without
LONGEST_LINE = 50_000_000  # a header may hold a network
MODEL_FILES = {"model.json", "settings.csv", "rules.csv", *(f"{layer}.csv" for layer in LAYERS)}

# What readers rely on in each kind of record: a type, or the length of a list of numbers, with 0 for one number.
FIELDS: dict[str, dict[str, type | int]] = {
    "header": {"config": dict, "started": str},
    "state": {"time": 0, "pose": 3, "wind": 2, "level": 0, "command": 2},
    "decision": {
        "time": 0,
        "pose": 3,
        "wind": 2,
        "level": 0,
        "baseline": 0,
        "concentration": 0,
        "heading": 0,
        "length": 0,
    },
    "gate": {"time": 0, "hold": str},
    "scan": {"time": 0, "pose": 3, "ranges": 360},
    "sample": {"time": 0},
    "note": {"text": str},
    "timing": {"cycles": 0},
    "end": {"status": str, "message": str},
}


class Run(NamedTuple):
    path: Path
    header: Record
    states: list[Record]
    decisions: list[Record]
    gate: list[Record]
    scans: list[Record]
    samples: list[Record]  # of a calibration
    notes: list[Record]
    timing: Record | None
    end: Record | None  # None if the run was cut short

    @property
    def config(self) -> Config:
        return build(Config, self.header["config"], self.path)

    @property
    def explored(self) -> bool:
        return self.header.get("mission") == "explore"

    @property
    def model(self) -> AnyModel:
        files = self.header.get("model")
        if not isinstance(files, dict):
            raise InputError(f"{self.path}: holds no model; of a run over the link, take the log on the PC")
        with tempfile.TemporaryDirectory() as folder:
            for name in files.keys() & MODEL_FILES:
                Path(folder, name).write_bytes(str(files[name]).encode())
            try:
                if network := self.header.get("network"):
                    Path(folder, NETWORK).write_bytes(base64.b64decode(network))
                return load_any(Path(folder))
            except (InputError, binascii.Error) as error:
                raise InputError(str(error).replace(folder, f"{self.path}: its model")) from error


def _fits(value: Any, shape: type | int) -> bool:
    if isinstance(shape, type):
        return isinstance(value, shape)
    return len(value) == shape and math.isfinite(sum(value)) if shape else math.isfinite(value)


def _record(path: Path, line: bytes) -> Record:
    record = json.loads(line)
    if record["kind"] == "header":
        check_format(path, record.get("format"), FORMAT)
    shapes = FIELDS[record["kind"]]
    if record.get("source") is not None:
        shapes = shapes | {"source": 2, "uncertainty": 0}
    if "doing" in record:
        shapes = shapes | {"doing": str, "left": 0}
    if record["kind"] == "scan" and "command" in record:
        shapes = shapes | {"command": 2, "clock": 0}
    if not all(_fits(record[name], shape) for name, shape in shapes.items()):
        raise ValueError
    return record


def is_run_log(path: Path) -> bool:
    """Whether the file begins as one does."""
    first = next(read_lines(path, MAX_BYTES, LONGEST_LINE), b"")
    return first.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")


def read_log(path: Path) -> Run:
    kinds: dict[str, list[Record]] = {kind: [] for kind in FIELDS}
    for number, line in enumerate(read_lines(path, MAX_BYTES, LONGEST_LINE), 1):
        try:
            # A power cut can leave half a line, or a block of zeros, at the end.
            if text := line.strip(b"\x00\r\n\t "):
                record = _record(path, text)
                kinds[record["kind"]].append(record)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            if line.endswith(b"\n"):
                raise InputError(f"{path}, line {number}: not a record of a run log") from error
    if len(kinds["header"]) != 1:
        raise InputError(f"{path}: not a run log, which has one header, on its first line")
    timing, end = (next(iter(kinds[kind]), None) for kind in ("timing", "end"))
    states, decisions, gate, scans, samples, notes = (
        kinds[k] for k in ("state", "decision", "gate", "scan", "sample", "note")
    )
    return Run(path, kinds["header"][0], states, decisions, gate, scans, samples, notes, timing, end)
