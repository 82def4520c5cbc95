"""What the folders of all models share: their names, model.json and settings.csv. See docs/formats.md."""

import json
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import check_format, read_text
from plumepilot_core.files.csv_tables import format_table, key, read_table
from plumepilot_core.maths.arrays import Params
from plumepilot_core.rules.table import shortest
from plumepilot_core.rules.variables import Setting
from plumepilot_core.trackers import KINDS

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "models"
EXPLORER_KINDS = {
    "frontier": "maps the room, and drives to where it would see most that is new",
    "net": "a network with no memory, from ten lidar sectors to the motors",
    "wall-follower": "keeps the wall on its right",
    "random-walk": "drives straight, and turns at random when something is in the way",
}
POLICY_KINDS = {
    "votes": "rules that each vote for one action of a POMDP",
    "fdms": "the paper's fuzzy decision making system, with a value for each action of a POMDP",
    "q-network": "a value for each action of a POMDP, from a table or a network",
}
TABLE_KINDS = {
    "table": "TSK rules with inputs and outputs of your own",
    "asteroids": "four TSK systems that fly a ship",
}
PURPOSES = {
    "tracks plumes": KINDS.keys(),
    "explores rooms": EXPLORER_KINDS.keys(),
    "acts in a POMDP": POLICY_KINDS.keys(),
    "is a plain rule table": ("table",),
    "flies in the asteroid game": ("asteroids",),
}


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


def kind_of(name: str | Path) -> str:
    return read_about(find_model(name))["kind"]


def explores(name: str | Path) -> bool:
    """Whether a model is an explorer, and not a tracker."""
    return kind_of(name) in EXPLORER_KINDS


def read_about(folder: Path) -> dict[str, Any]:
    path = folder / "model.json"
    try:
        about = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    if not isinstance(about, dict) or not isinstance(about.setdefault("training", {}), dict):
        raise InputError(f"{path}: must be a JSON object, and so must its 'training'")
    check_format(path, about.get("format"), FORMAT)
    if (kind := str(about.get("kind"))) not in (kinds := [each for some in PURPOSES.values() for each in some]):
        raise InputError(f"{path}: unknown kind {kind!r}; {suggest(kind, kinds)}")
    return about


def read_about_of(folder: Path, kinds: Container[str], needed: str) -> dict[str, Any]:
    """Refuses a model that is for something else."""
    about = read_about(folder)
    if about["kind"] not in kinds:
        does = next(words for words, some in PURPOSES.items() if about["kind"] in some)
        raise InputError(f"{folder.name} {does}, and {needed} is needed here")
    return about


def format_about(kind: str, summary: str, more: dict[str, Any], training: dict[str, Any]) -> str:
    return (
        json.dumps({"format": FORMAT, "kind": kind, "summary": summary, **more, "training": training}, indent=2) + "\n"
    )


def read_settings(folder: Path, settings: Iterable[Setting]) -> Params:
    path, known = folder / "settings.csv", {key(setting.name): setting for setting in settings}
    params: Params = {}
    for row in read_table(path, ["setting", "value"]).rows:
        name = key(row.text("setting"))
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
