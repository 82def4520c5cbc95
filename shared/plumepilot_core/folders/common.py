"""What the folders of all models share: their names, model.json and settings.csv. See docs/formats.md."""

import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import check_format, read_text
from plumepilot_core.files.csv_tables import format_table, key, read_table
from plumepilot_core.maths.arrays import Params
from plumepilot_core.rules.table import shortest
from plumepilot_core.rules.variables import Setting

FORMAT = 2  # the newest of any family; only trackers have had a second
SHIPPED = Path(__file__).parent.parent / "models"
About = dict[str, Any]  # a model.json, as it was parsed


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob("*/model.json"))


def find_model(name: str | Path, base: Path = Path()) -> Path:
    """A shipped name always means the shipped model; write ./plume for a folder of that name."""
    if isinstance(name, str) and name in shipped_names():
        return SHIPPED / name
    folder = base / Path(name).expanduser()
    if not name or not folder.is_dir():
        if str(name).lower() in shipped_names():
            return SHIPPED / str(name).lower()
        raise InputError(
            f"{str(name)!r} is no model folder and no shipped model; {suggest(str(name), shipped_names())}"
        )
    return folder


def read_about(folder: Path) -> About:
    """The folder's model.json. Its kind is for the catalogue to check."""
    path = folder / "model.json"
    try:
        about = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    if not isinstance(about, dict) or not isinstance(about.setdefault("training", {}), dict):
        raise InputError(f"{path}: must be a JSON object, and so must its 'training'")
    check_format(path, about.get("format"), FORMAT)
    return about


def format_about(kind: str, summary: str, more: About, training: About, version: int = 1) -> str:
    about = {"format": version, "kind": kind, "summary": summary, **more, "training": training}
    return json.dumps(about, indent=2) + "\n"


def read_settings(folder: Path, settings: Iterable[Setting], retired: Collection[str] = ()) -> Params:
    """The rows named in `retired` belong to an earlier format, and are passed over."""
    path, known = folder / "settings.csv", {key(setting.name): setting for setting in settings}
    params: Params = {}
    for row in read_table(path, ["setting", "value"]).rows:
        name = key(row.text("setting"))
        if name in retired:
            continue
        if name not in known:
            raise InputError(f"{row.place}: unknown setting {name!r}; {suggest(name, known)}")
        if name in params:
            raise InputError(f"{row.place}: {name!r} is set twice")
        params[name] = np.float32(row.number("value", known[name].low, known[name].high))
    if missing := [name for name in known if name not in params]:
        raise InputError(f"{path}: no row for {', '.join(missing)}")
    return params


def format_settings(settings: Sequence[Setting], params: Params) -> str:
    rows = [(s.name, shortest(params[s.name]), s.unit, s.meaning) for s in settings]
    return format_table([("setting", "value", "unit", "meaning"), *rows])
