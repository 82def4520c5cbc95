"""The plume mission: stand and observe, decide, turn, drive; until the source is declared."""

import base64
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumepilot_core import Move, Tracker, signal
from plumepilot_core.geometry import share_inside
from plumepilot_core.model import Model, load_model, model_files
from plumepilot_core.stand_off import StandOff
from plumepilot_device import motion
from plumepilot_device.config import Config
from plumepilot_device.drift import Drift
from plumepilot_device.faults import Outcome, RobotFault, Status
from plumepilot_device.log_writer import RunLog
from plumepilot_device.readings import STOP
from plumepilot_device.session import Setup, run_session
from plumepilot_device.state import State


class Sample(NamedTuple):
    """All that a decision depends on, besides the samples before it."""

    time: float
    level: float  # the gas sensor's count
    wind: tuple[float, float]
    pose: tuple[float, ...]


class Decision(NamedTuple):
    baseline: float
    concentration: float
    move: Move


class Pilot:
    """From samples to moves. It touches no device, so a log can be played through it again."""

    def __init__(self, config: Config, model: Model) -> None:
        assert config.gas and config.gas.baseline is not None
        self.box, self.gas, self.baseline, mission = config.area.box, config.gas, config.gas.baseline, config.mission
        self.tracker = Tracker(model, mission.max_step, mission.seed)
        self.haze: float | None = None
        self.taken = 0
        self.stand_off = None
        if mission.stand_off:
            self.stand_off = StandOff(self.box, mission.stand_off, self.baseline, self.gas.lag, mission.dwell)

    def decide(self, sample: Sample) -> Decision:
        baseline = self.baseline
        if self.gas.follow_haze:
            haze = sample.level if self.haze is None else self.haze
            self.haze, baseline = signal.follow_haze(np, haze, sample.level, baseline, self.taken)
        self.taken += 1
        concentration = float(signal.rescale(np, sample.level, baseline))
        move = self.tracker.step(concentration, sample.wind, sample.pose)
        if self.stand_off:
            self.stand_off.observe(sample.time, sample.level, sample.wind, sample.pose)
            move = self.stand_off.steer(move)
        dx, dy = move.length * math.cos(move.heading), move.length * math.sin(move.heading)
        share = float(share_inside(np, sample.pose[0], sample.pose[1], dx, dy, self.box))
        return Decision(
            float(baseline), concentration, Move(move.heading, share * move.length, move.source, move.uncertainty)
        )


def observe(state: State, dwell: float) -> motion.Steps[tuple[State, Sample]]:
    began = state.time
    winds: dict[float, tuple[float, float]] = {}
    while state.time - began < dwell or not winds:
        state = yield STOP
        # The first readings of a stop were partly measured on the move.
        if state.wind.time - began > dwell / 4:
            winds[state.wind.time] = state.wind.x, state.wind.y
    x, y = np.mean(list(winds.values()), axis=0).tolist()
    return state, Sample(state.time, state.gas.level, (x, y), state.pose)


def find_source(config: Config, model: Model, log: RunLog) -> motion.Steps[Outcome]:
    pilot, mission = Pilot(config, model), config.mission
    drift = Drift(pilot.baseline, pilot.gas.clean)
    state = yield STOP
    while True:
        state, sample = yield from observe(state, mission.dwell)
        baseline, concentration, move = pilot.decide(sample)
        if not math.isfinite(move.heading + move.length):
            raise RobotFault(f"the model asked for {move}")
        if note := drift.notice(sample.level):
            log.write("note", time=sample.time, text=note)
        log.write("decision", **sample._asdict(), baseline=baseline, concentration=concentration, **vars(move))
        if move.source:
            place = f"({move.source[0]:.2f}, {move.source[1]:.2f}) m, within about {move.uncertainty:.2f} m"
            return Outcome(Status.FOUND, f"Source at {place}", move.source, move.uncertainty)
        state = yield from motion.move(state, move.heading, move.length, mission, config.area.box)


def run_plume(config: Config, setup: Setup) -> tuple[Outcome, RunLog]:
    model, limits = load_model(Path(config.mission.model or "")), config.mission

    def within_limits(state: State, hold: str, seconds: float) -> Outcome | None:
        if seconds >= limits.time_limit:
            return Outcome(Status.NOT_FOUND, f"No source found within the time limit of {limits.time_limit:g} s")
        if state.travelled >= limits.distance_limit:
            return Outcome(
                Status.NOT_FOUND, f"No source found within the distance limit of {limits.distance_limit:g} m"
            )
        return None

    header = {"mission": "plume", "model": model_files(model), "network": base64.b64encode(model.network).decode()}
    return run_session(config, setup, header, lambda log: find_source(config, model, log), within_limits)
