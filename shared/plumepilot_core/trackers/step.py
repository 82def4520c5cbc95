"""One search step, the same on the robot and in training: sense, weigh the evidence, choose a move."""

from typing import Any, NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.maths.geometry import wrap
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing import senses
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.source import passes
from plumepilot_core.trackers import escape
from plumepilot_core.trackers.kind import Action, Kind

MIN_LENGTH = 0.25  # of a step


class TrackerState(NamedTuple):
    senses: senses.Senses
    evidence: passes.Evidence
    verdict: passes.Verdict
    memory: Any  # the tracker's own
    escape: escape.Escape
    asked: Array  # length of the last move


def settings_of(kind: Kind) -> tuple[Setting, ...]:
    return (*kind.settings, *senses.SETTINGS, *(escape.SETTINGS if kind.escapes else ()), *passes.SETTINGS)


def first_state(xp: Namespace, kind: Kind, params: Params, now: Observation, noise: Array) -> TrackerState:
    """The state before the first step, which is then given the same observation."""
    blank, zero = senses.start(xp, now), xp.zeros_like(now.x)
    memory = kind.start(xp, params, senses.update(xp, params, blank, now, zero), noise)
    return TrackerState(blank, *passes.start(xp, blank), memory, escape.start(xp, blank), zero)


def take_step(
    xp: Namespace, kind: Kind, params: Params, old: TrackerState, now: Observation, noise: Array
) -> tuple[TrackerState, Action]:
    sensed = senses.update(xp, params, old.senses, now, old.asked)
    evidence = passes.gather(xp, params, old.evidence, sensed)
    verdict = passes.judge(xp, params, old.verdict, evidence, sensed)
    memory, action = kind.step(xp, params, old.memory, sensed, noise)
    escaping = old.escape
    if kind.escapes:
        escaping, action = escape.step(xp, params, escaping, sensed, action, noise[2])
    action = action._replace(heading=wrap(xp, action.heading), length=xp.clip(action.length, MIN_LENGTH, 1))
    return TrackerState(sensed, evidence, verdict, memory, escaping, xp.zeros_like(now.x) + action.length), action
