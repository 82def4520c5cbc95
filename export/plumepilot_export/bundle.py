"""What a robot gets: its code, the models, the driver libraries, a self-test, and a manifest of checksums."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from importlib import metadata, util
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core import Explorer, InputError, Tracker
from plumepilot_core.catalogue import AnyModel, load_any, model_bytes
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.folders.common import find_model, shipped_names
from plumepilot_core.navigation.scans import ranges_of
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_device.release import MANIFEST, SELF_TEST, beside_package, move_numbers, probe

FORMAT = 1
PACKAGES = {"shared": "plumepilot_core", "device": "plumepilot_device", "calibration": "plumepilot_calibration"}
BESIDE = (
    *(f"device/{name}.py" for name in ("run_plume", "run_explore", "run_bridge", "run_keyboard", "setup_robot")),
    *("calibration/calibrate.py", "device/robots/turtlebot3.toml", "device/robots/emir.toml"),
)
LIBRARIES = {"pyserial": "serial", "pigpio": "pigpio", "rplidar-roboticia": "rplidar", "smbus2": "smbus2"}
STEPS = 60  # of each model's self-test


def _code(module: str) -> dict[str, bytes]:
    spec = util.find_spec(module)
    if not spec or not spec.origin:
        raise InputError(f"the library {module} is missing here, so install PlumePilot again")
    origin = Path(spec.origin)
    if not spec.submodule_search_locations:
        return {origin.name: origin.read_bytes()}
    paths = {path.relative_to(origin.parent.parent).as_posix(): path for path in origin.parent.rglob("*.py")}
    return {name: path.read_bytes() for name, path in paths.items() if "/launchers/" not in name}


def _licence(distribution: str) -> bytes:
    """Its own file, or our copy for a wheel that has none."""
    own = [file for file in metadata.files(distribution) or () if re.match("LICEN[CS]E($|.txt)", file.name)]
    return (Path(own[0].locate()) if own else Path(__file__).parent / f"licences/{distribution}.txt").read_bytes()


def _exploring(explorer: Explorer) -> list[object]:
    """Scans from a robot that crosses an oval room, with the commands that this machine computes."""
    wall, steps = np.exp(1j * np.arange(0, math.tau, 0.005)), list[object]()
    for step in range(STEPS // 4):
        place = 0.313 + 0.127j + 0.021 * step
        inputs: Any = [
            step / 10,
            ranges_of(2 * wall.real + 1j * wall.imag - place).round(3).tolist(),
            [place.real, place.imag, 0],
        ]
        steps.append([inputs, move_numbers(explorer.step(*inputs))])
    return steps


def _recording(model: AnyModel) -> list[object]:
    """A search up a steady plume, with the moves that this machine computes."""
    if isinstance(model, ExplorerModel):
        return _exploring(Explorer(model))
    if not isinstance(model, TrackerModel):
        return [[[n], probe(model, n)] for n in range(STEPS // 4)]
    tracker, random, pose, steps = Tracker(model), np.random.default_rng(0), [12.0, 2.0, 0.0], []
    for _ in range(STEPS):
        x, y, _ = pose
        odor = max(20 - 0.4 * x - 12 * (y / (1 + 0.1 * abs(x))) ** 2 + random.normal(), 0) * (x > 0)
        inputs = [odor, random.normal((1, 0), 0.15).tolist(), pose]
        move = tracker.step(*inputs)  # type: ignore[arg-type]
        steps.append([inputs, move_numbers(move)])
        pose = [x + move.length * math.cos(move.heading), y + move.length * math.sin(move.heading), move.heading]
    return list(steps)


def _named(models: Sequence[str]) -> dict[str, AnyModel]:
    chosen: dict[str, AnyModel] = {}
    for model in models:
        if (name := find_model(model).resolve().name) in chosen:
            raise InputError(f"two models are named {name!r}; rename one of the folders")
        chosen[name] = load_any(model)
    return chosen


def make_bundle(models: Sequence[str]) -> dict[str, bytes]:
    """Each file, by its path in a release. The models join the shipped ones; the first of each sort is a default."""
    named = _named(models)
    trackers = {name: model for name, model in named.items() if isinstance(model, TrackerModel)}
    if not trackers and "plume" in named:
        raise InputError("only a tracker may be named 'plume', which is the default one; rename its folder")
    chosen: dict[str, AnyModel] = {**(trackers or _named(["plume"])), **named}
    everyone = {name: load_any(name) for name in shipped_names() if name not in chosen} | chosen
    files = {name: beside_package(name).read_bytes() for name in BESIDE}
    for folder, module in [*PACKAGES.items(), *(("lib", module) for module in LIBRARIES.values())]:
        files |= {f"{folder}/{name}": data for name, data in _code(module).items()}
    for name, model in everyone.items():
        files |= {f"shared/plumepilot_core/models/{name}/{file}": data for file, data in model_bytes(model).items()}
    files |= {f"licences/{name}.txt": _licence(name) for name in ("plumepilot", *LIBRARIES)}
    files[SELF_TEST] = json.dumps({name: _recording(model) for name, model in sorted(everyone.items())}).encode()
    manifest = {
        "format": FORMAT,
        "versions": {name: metadata.version(name) for name in ("plumepilot", *LIBRARIES)},
        "models": list(chosen),
        "explorer": next((name for name, model in named.items() if isinstance(model, ExplorerModel)), "explorer"),
        "files": {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())},
    }
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}
