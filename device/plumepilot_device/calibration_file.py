"""A robot's calibration: measured settings that take the place of those in its robot.toml. See docs/formats.md."""

import copy
import json
import time
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_core.files import check_format, read_text, write_atomically

FORMAT = 1
PARTS = ("baseline", "wind", "wheels")
# Settings that change what a part measured, with their defaults.
DEPENDS = {"baseline": {"gas.sensor": "pms7003", "gas.channel": 0, "gas.full_scale": 4.096}}
Table = dict[str, Any]


def calibration_path(config: Path, table: Table) -> Path:
    return config.parent / Path(table.get("calibration") or f"{config.stem}.calibration.json").expanduser()


def read_calibration(path: Path) -> Table:
    """By part. A robot that has no file has none."""
    if not path.is_file():
        return {}
    cure = f"restore {path.name}.previous, or remove the file and calibrate again"
    try:
        stored = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON; {cure}") from error
    check_format(path, stored.pop("format", None) if isinstance(stored, dict) else None, FORMAT)
    for name, part in stored.items():
        whole = name in PARTS and isinstance(part, dict) and isinstance(part.get("date"), str)
        if not whole or not all(isinstance(part.get(field), dict) for field in ("settings", "configured")):
            raise InputError(f"{path}: {name!r} is no part of a calibration, or is incomplete; {cure}")
    return stored


def _given(table: Table, name: str) -> Any:
    section, _, setting = name.partition(".")
    value = table.get(section, {}).get(setting)
    return value.lower() if isinstance(value, str) else value


def calibrated(table: Table, calibration: Table) -> tuple[Table, list[str]]:
    """robot.toml with the calibration in it, and notes on what was not used: a later edit wins over a measurement."""
    merged, notes = copy.deepcopy(table), []
    for name, part in calibration.items():
        then = part["configured"]
        depends = {key: usual for key, usual in DEPENDS.get(name, {}).items() if key in then}
        if changed := [key for key, usual in depends.items() if (then[key] or usual) != (_given(table, key) or usual)]:
            notes.append(f"the {name} was measured with another {changed[0]!r}, and is not used")
            continue
        for key, value in part["settings"].items():
            section, _, setting = key.partition(".")
            if key in then and then[key] != _given(table, key) and _given(table, key) is not None:
                notes.append(f"{key!r} was edited after `calibrate {name}`, so the measured {value} is not used")
            elif section in merged and isinstance(merged[section], dict):
                merged[section][setting] = value
    return merged, notes


def save_part(path: Path, name: str, settings: Table, quality: Table, table: Table | None) -> None:
    """`table` is the robot.toml of this moment, if there is one. The file as it was is kept beside it."""
    stored = read_calibration(path)
    configured = {key: _given(table, key) for key in [*settings, *DEPENDS.get(name, {})]} if table else {}
    part = {
        "date": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "settings": settings,
        "quality": quality,
        "configured": configured,
    }
    text = json.dumps({"format": FORMAT, **stored, name: part}, indent=2, allow_nan=False) + "\n"
    if path.exists():
        write_atomically(path.with_name(f"{path.name}.previous"), path.read_bytes())
    write_atomically(path, text)
