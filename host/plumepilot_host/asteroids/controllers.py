"""Controllers that the game accepts."""

import cmath
import math
from pathlib import Path

import numpy as np

from plumepilot_core.catalogue import PILOTS, load_from
from plumepilot_core.plain_tables import asteroid_pilot
from plumepilot_core.plain_tables.model import TableModel
from plumepilot_host.support.extras import needing

with needing("asteroids", "the asteroid game", also="It also needs Python's tkinter, which on Debian is python3-tk"):
    from kesslergame import KesslerController
    from kesslergame.state_models import GameState, ShipState  # type: ignore[import-untyped]


def _places_and_velocities(rows: np.ndarray) -> np.ndarray:
    """[2, things] as x + iy, from rows that begin with x, y and the velocity's x and y."""
    return np.ascontiguousarray(rows[:, :4]).view(complex).T


def view_of(ship: ShipState, game: GameState) -> asteroid_pilot.View:
    state = game.compact
    rocks = np.array(state["asteroids"]).reshape(-1, 7)
    bullets = np.array(state["bullets"]).reshape(-1, 9)
    radii = rocks[:, 6]
    return asteroid_pilot.View(
        place=complex(ship.x, ship.y),
        speed=ship.speed,
        heading=ship.heading,
        shield=ship.respawn_time_left,
        can_fire=ship.can_fire,
        size=complex(*state["map_size"]),
        asteroids=np.vstack([_places_and_velocities(rocks), radii]),
        bullets=_places_and_velocities(bullets),
    )


class _Controller(KesslerController):
    film: list[asteroid_pilot.View] | None = None  # takes each view, if it is set

    def fly(self, view: asteroid_pilot.View) -> tuple[float, float, bool]:
        """The thrust, the turn rate, and whether to fire."""
        raise NotImplementedError

    def actions(self, ship_state: ShipState, game_state: GameState) -> tuple[float, float, bool, bool]:
        view = view_of(ship_state, game_state)
        if self.film is not None:
            self.film.append(view)
        thrust, turn_rate, fire = self.fly(view)
        return thrust, turn_rate, fire, False  # it never drops a mine


class FuzzyPilot(_Controller):
    """A pilot's folder, or a shipped name, as a controller."""

    name = "PlumePilot"

    def __init__(self, model: str | Path | TableModel = "asteroids") -> None:
        self._tables = (model if isinstance(model, TableModel) else load_from(PILOTS, model)).tables

    def fly(self, view: asteroid_pilot.View) -> tuple[float, float, bool]:
        return asteroid_pilot.fly(self._tables, view)


class LeadAim(_Controller):
    """The plain rival: it stays put, leads the nearest asteroid, and always fires."""

    name = "lead-aim"

    def fly(self, view: asteroid_pilot.View) -> tuple[float, float, bool]:
        places, velocities, _ = view.asteroids
        offsets = places - view.place
        aims = offsets + velocities * asteroid_pilot.lead(offsets, velocities)
        aim = aims[np.abs(offsets).argmin()]
        error = math.remainder(math.degrees(cmath.phase(aim)) - view.heading, 360)
        turn_rate = np.clip(error / asteroid_pilot.FRAME, -asteroid_pilot.TURN_RATE, asteroid_pilot.TURN_RATE)
        return 0.0, float(turn_rate), True
