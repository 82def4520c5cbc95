"""Saving a scene that was rearranged on the page as a scenario."""

import math
import os
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import write_atomically
from plumepilot_host.scenarios import arena as arenas
from plumepilot_host.scenarios.plume import FORMAT, Scenario
from plumepilot_host.studio.workspace import OWN, Workspace
from plumepilot_host.support.toml_text import format_toml


def _near(place: str, folder: Path) -> str:
    """A shipped name stays one."""
    return Path(os.path.relpath(place, folder)).as_posix() if Path(place).is_absolute() else place


def _table(space: Workspace, form: dict[str, Any], folder: Path) -> dict[str, Any]:
    (x, y, heading), room = map(float, form["start"]), {"obstacles": form.get("obstacles") or []}
    explores = form["task"] == "explore"
    place, scenario = space.site(form["scenario"]) if explores else space.scenario(form["scenario"])
    table: dict[str, Any] = {"format": FORMAT}
    if arenas.names_arena(place):
        own = arenas.read_arena(place)[1]
        room = own["room"] | room | ({"map": _near(own["room"]["map"], folder)} if "map" in own["room"] else {})
        if explores:
            trial = own.get("trial", {}) | {"start": [x, y, math.degrees(heading)]}
            return table | own | {"room": room, "shapes": {"count": 0}, "trial": trial}
    table |= {
        "base": "clutter" if arenas.names_arena(place) else _near(place, folder),
        "start": {"x": x, "y": y, "away": 0},
    }
    if source := form.get("source"):
        if isinstance(scenario, Scenario) and scenario.recording.file:
            raise InputError("a recording's smoke is fixed, so it cannot be rearranged; give its start in its own file")
        table["source"] = {"x": float(source[0]), "y": float(source[1]), "present": 1}
    if getattr(scenario, "room", None):
        table |= {"room": room, "shapes": {"count": 0}, "clear": {"source": 0.15, "start": 0}}
    return table | {"wind": {name: float(form["wind"][name]) for name in ("direction", "speed")}}


def save_layout(space: Workspace, form: dict[str, Any]) -> str:
    """A draft is tried first, so that only a scenario that works is saved. Gives its name."""
    name = form["name"] + ".toml" * (not str(form["name"]).lower().endswith(".toml"))
    path, draft = space.new_path(name), space.path(f"{OWN}/{Path(name).name}")
    write_atomically(draft, format_toml(_table(space, form, draft.parent)))
    try:
        _try(space, form["task"], str(draft))
    except InputError as error:
        raise InputError(f"Not saved: {error}. Keep the start and the source clear of walls and obstacles") from error
    finally:
        draft.unlink()
    write_atomically(path, format_toml(_table(space, form, path.parent)))
    return path.relative_to(space.root).as_posix()


def _try(space: Workspace, task: str, name: str) -> None:
    import numpy as np

    from plumepilot_core.body.chassis import EMIR_CHASSIS
    from plumepilot_host.scenarios.draw_arena import draw_arena
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.sim.plume.trials import make_trials

    if task == "explore":
        draw_arena(space.site(name)[1], EMIR_CHASSIS, np.random.default_rng(0))
    else:
        make_trials(space.scenario(name)[1], Purpose.TRAIN, 0, [0])
