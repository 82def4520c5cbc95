"""Controllers that the game accepts."""

import cmath
import math
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.catalogue import PILOTS, load_from
from plumepilot_core.plain_tables import asteroid_pilot
from plumepilot_core.plain_tables.model import TableModel
from plumepilot_host.support.extras import needing

with needing("asteroids", "the asteroid game", also="It also needs Python's tkinter, which on Debian is python3-tk"):
    from kesslergame import KesslerController


def view_of(ship: Any, game: Any) -> asteroid_pilot.View:
    state = game.compact
    rocks, bullets = np.array(state["asteroids"]).reshape(-1, 7), np.array(state["bullets"]).reshape(-1, 9)
    moving = (np.ascontiguousarray(rows[:, :4]).view(complex).T for rows in (rocks, bullets))
    own = complex(ship.x, ship.y), ship.speed, ship.heading, ship.respawn_time_left, ship.can_fire
    return asteroid_pilot.View(*own, complex(*state["map_size"]), np.vstack([next(moving), rocks[:, 6]]), next(moving))


class FuzzyPilot(KesslerController):
    """A pilot's folder, or a shipped name, as a controller."""

    name = "PlumePilot"

    def __init__(self, model: str | Path | TableModel = "asteroids") -> None:
        self._tables = (model if isinstance(model, TableModel) else load_from(PILOTS, model)).tables

    def actions(self, ship_state: Any, game_state: Any) -> tuple[float, float, bool, bool]:
        return *asteroid_pilot.fly(self._tables, view_of(ship_state, game_state)), False


class LeadAim(KesslerController):
    """The plain rival: it stays put, leads the nearest asteroid, and always fires."""

    name = "lead-aim"

    def actions(self, ship_state: Any, game_state: Any) -> tuple[float, float, bool, bool]:
        view = view_of(ship_state, game_state)
        offsets, velocities = view.asteroids[0] - view.place, view.asteroids[1]
        aim = (offsets + velocities * asteroid_pilot.lead(offsets, velocities))[np.abs(offsets).argmin()]
        error = math.remainder(math.degrees(cmath.phase(aim)) - view.heading, 360)
        return (
            0.0,
            float(np.clip(error / asteroid_pilot.FRAME, -asteroid_pilot.TURN_RATE, asteroid_pilot.TURN_RATE)),
            True,
            False,
        )
