"""One step of a tracker, the same on the robot and in training: sense, choose a move, and keep from the source."""

from typing import Any, NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.maths.geometry import wrap
from plumepilot_core.moves import escape
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.moves.outlook import Outlook, safer_heading
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing import senses
from plumepilot_core.sensing.samples import Observation

MIN_LENGTH = 0.25  # of a step


class TrackerState(NamedTuple):
    senses: senses.Senses
    memory: Any  # the tracker's own
    escape: escape.Escape
    asked: Array  # length of the last move


def settings_of(kind: Kind) -> tuple[Setting, ...]:
    return (*kind.settings, *senses.SETTINGS, *(escape.SETTINGS if kind.escapes else ()))


def first_state(xp: Namespace, kind: Kind, params: Params, now: Observation, noise: Array) -> TrackerState:
    """The state before the first step, which is then given the same observation."""
    blank = senses.start(xp, now)
    zero = xp.zeros_like(now.x)
    memory = kind.start(xp, params, senses.update(xp, params, blank, now, zero), noise)
    return TrackerState(blank, memory, escape.start(xp, blank), zero)


def take_step(
    xp: Namespace,
    kind: Kind,
    params: Params,
    old: TrackerState,
    now: Observation,
    noise: Array,
    outlook: Outlook | None = None,
) -> tuple[TrackerState, Action]:
    """With no work area and no stand-off, an outlook changes nothing until the belief has found a likely spot."""
    sensed = senses.update(xp, params, old.senses, now, old.asked)
    more = [outlook] if kind.heeds_belief else []
    memory, action = kind.step(xp, params, old.memory, sensed, noise, *more)
    escaping = old.escape
    if kind.escapes:
        escaping, action = escape.step(xp, params, escaping, sensed, action, noise[2])
    heading = action.heading if outlook is None else safer_heading(xp, outlook, action.heading, action.worth)
    action = action._replace(heading=wrap(xp, heading), length=xp.clip(action.length, MIN_LENGTH, 1))
    return TrackerState(sensed, memory, escaping, xp.zeros_like(now.x) + action.length), action
