"""Model folders: model.json, settings.csv and, for fuzzy trackers, rules.csv or model.onnx. See docs/formats.md."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.arrays import Params
from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files import check_format, read_bytes, read_text, write_atomically
from plumepilot_core.network import Network
from plumepilot_core.parts import Kind, Variable
from plumepilot_core.rule_table import format_rules, read_rules, shortest
from plumepilot_core.search import settings_of
from plumepilot_core.tables import format_table, key, read_table
from plumepilot_core.trackers import KINDS

FORMAT = 1
NETWORK, MAX_NETWORK_BYTES = "model.onnx", 20_000_000
SHIPPED = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Model:
    kind: Kind
    params: Params  # float32: the settings by name, and the rule table's arrays
    rule_names: tuple[str, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)
    network: bytes = b""  # an ONNX file, in place of the rule table

    def need_table(self, use: str) -> None:
        if self.network:
            raise InputError(f"this model is an ONNX network, and only a rule table can be {use}")


def starting_settings(kind: Kind) -> Params:
    return {setting.name: np.float32(setting.start) for setting in settings_of(kind)}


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


def load_model(name: str | Path) -> Model:
    folder = find_model(name)
    about = _read_about(folder / "model.json")
    kind = KINDS[about["kind"]]
    params = _read_settings(folder / "settings.csv", kind)
    if (folder / NETWORK).exists():
        if kind.rules is None:
            raise InputError(f"{folder}: a {kind.name} tracker has no rule table for {NETWORK} to replace")
        if (folder / "rules.csv").exists():
            raise InputError(f"{folder}: has both rules.csv and {NETWORK}; remove the one that should not be used")
        network = read_bytes(folder / NETWORK, MAX_NETWORK_BYTES)
        Network(network, kind.rules, str(folder / NETWORK))
        return Model(kind, params, (), about["training"], network)
    if kind.rules is None:
        return Model(kind, params, (), about["training"])
    names, arrays = read_rules(folder / "rules.csv", kind.rules)
    if about.get("rules") != len(names):
        raise InputError(
            f"{folder / 'rules.csv'}: has {len(names)} rules, but model.json says {about.get('rules')!r}. "
            "If you added or removed a rule, change 'rules' there; if not, the table is damaged"
        )
    return Model(kind, params | arrays, names, about["training"])


def model_files(model: Model) -> dict[str, str]:
    """Each text file of the model's folder."""
    about: dict[str, Any] = {"format": FORMAT, "kind": model.kind.name, "summary": model.kind.summary}
    rows = [(s.name, shortest(model.params[s.name]), s.unit, s.meaning) for s in settings_of(model.kind)]
    files = {"settings.csv": format_table([("setting", "value", "unit", "meaning"), *rows])}
    if layout := model.kind.rules:
        if not model.network:
            files["rules.csv"] = format_rules(layout, model.rule_names, model.params)
            about["rules"] = len(model.rule_names)
        about["inputs"], about["outputs"] = _describe(layout.inputs), _describe(layout.outputs)
    return files | {"model.json": json.dumps(about | {"training": model.training}, indent=2) + "\n"}


def model_bytes(model: Model) -> dict[str, bytes]:
    """Every file of the model's folder."""
    files = {name: text.encode() for name, text in model_files(model).items()}
    return files | ({NETWORK: model.network} if model.network else {})


def save_model(model: Model, folder: Path) -> None:
    for name, data in model_bytes(model).items():
        write_atomically(folder / name, data)


def _describe(variables: tuple[Variable, ...]) -> list[dict[str, Any]]:
    return [{"name": v.name, "unit": v.unit, "low": v.low, "high": v.high, "meaning": v.meaning} for v in variables]


def _read_about(path: Path) -> dict[str, Any]:
    try:
        about = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    if not isinstance(about, dict) or not isinstance(about.setdefault("training", {}), dict):
        raise InputError(f"{path}: must be a JSON object, and so must its 'training'")
    check_format(path, about.get("format"), FORMAT)
    kind = str(about.get("kind"))
    if kind not in KINDS:
        raise InputError(f"{path}: unknown kind {kind!r}; {suggest(kind, KINDS)}")
    if layout := KINDS[kind].rules:
        # The ranges are part of the tracker's code, so an edit here would silently do nothing.
        for part, variables in (("inputs", layout.inputs), ("outputs", layout.outputs)):
            if _ranges(about.get(part)) != _ranges(_describe(variables)):
                raise InputError(f"{path}: the names and ranges of {part!r} are not those of the kind {kind!r}")
    return about


def _ranges(listed: object) -> list[tuple[object, ...]]:
    entries = listed if isinstance(listed, list) else []
    return [(v.get("name"), v.get("low"), v.get("high")) for v in entries if isinstance(v, dict)]


def _read_settings(path: Path, kind: Kind) -> Params:
    known = {key(setting.name): setting for setting in settings_of(kind)}
    params: Params = {}
    for row in read_table(path, ["setting", "value"])[1]:
        name = key(row.text("setting"))
        if name not in known:
            raise InputError(f"{row.place}: unknown setting {name!r}; {suggest(name, known)}")
        if name in params:
            raise InputError(f"{row.place}: {name!r} is set twice")
        params[name] = np.float32(row.number("value", known[name].low, known[name].high))
    if missing := [name for name in known if name not in params]:
        raise InputError(f"{path}: no row for {', '.join(missing)}")
    return params
