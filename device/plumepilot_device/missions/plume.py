"""The plume mission: stand and observe, decide, turn, drive; until the source is declared."""

import base64
import math
from pathlib import Path

import numpy as np

from plumepilot_core import Move
from plumepilot_core.catalogue import load_model
from plumepilot_core.mission.pilot import Decision, Pilot
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.trackers.model import model_files
from plumepilot_device.config.schema import Config
from plumepilot_device.control import motion
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.loop import SCAN_SECONDS
from plumepilot_device.control.session import Setup, run_session, save_beside
from plumepilot_device.missions.piloting import new_pilot, show_scan
from plumepilot_device.outcome import Outcome, RobotFault, Status
from plumepilot_device.readings import STOP
from plumepilot_device.state.baseline_watch import BaselineWatch
from plumepilot_device.state.current import NEVER, State
from plumepilot_device.state.records import scan_record


def mapping(steps: motion.Steps[motion.T], pilot: Pilot, log: RunLog) -> motion.Steps[motion.T]:
    """Carries out `steps`, and shows the pilot a scan twice a second. A replay gets the same ones from the log."""
    looked_at = NEVER
    try:
        command = next(steps)
        while True:
            state = yield command
            if pilot.search and state.scan.time == state.time and state.time - looked_at >= SCAN_SECONDS - 1e-6:
                looked_at, scan = state.time, scan_record(state)
                log.write("scan", **scan)
                show_scan(pilot, scan)
            command = steps.send(state)
    except StopIteration as end:
        return end.value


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


def standing(state: State, work: Pieces[Decision]) -> motion.Steps[tuple[State, Decision]]:
    """A piece of the work in each cycle."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            return state, end.value
        state = yield STOP


def find_source(config: Config, pilot: Pilot, log: RunLog) -> motion.Steps[Outcome]:
    assert config.gas
    mission, drift = config.mission, BaselineWatch(pilot.settings.baseline, config.gas.clean)
    state = yield STOP
    began = state.time
    while True:
        state, sample = yield from mapping(observe(state, mission.dwell), pilot, log)
        if pilot.search and not pilot.search.routes.grid.evidence.size:
            continue  # the stop was too short for a scan
        left = min(
            mission.time_limit - (sample.time - began), (mission.distance_limit - state.travelled) / mission.speed
        )
        left -= mission.dwell + mission.stride / mission.speed  # at the next decision
        state, (baseline, concentration, decided) = yield from standing(state, pilot.decide(sample, left))
        move, doing = (
            decided or Move(sample.pose[2], 0.0),
            {"doing": pilot.search.doing, "left": left} if pilot.search else {},
        )
        if not math.isfinite(move.heading + move.length):
            raise RobotFault(f"the model asked for {move}")
        if note := drift.notice(sample.level):
            log.write("note", time=sample.time, text=note)
        log.write("decision", **sample._asdict(), baseline=baseline, concentration=concentration, **vars(move), **doing)
        if pilot.stuck.fault:
            raise RobotFault(pilot.stuck.fault)
        if move.source:
            place = f"({move.source[0]:.2f}, {move.source[1]:.2f}) m, within about {move.uncertainty:.2f} m"
            return Outcome(Status.FOUND, f"Source at {place}", move.source, move.uncertainty)
        if pilot.search and not decided:
            boxed_in = "The robot found nowhere to go; give it room, and check [area] and [footprint]"
            return Outcome(Status.NOT_FOUND, pilot.search.ending if state.travelled > 0.05 else boxed_in)
        state = yield from mapping(motion.move(state, move.heading, move.length, mission, config.area.box), pilot, log)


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
    pilot = new_pilot(config, model, has_lidar=bool(config.lidar))
    outcome, log = run_session(
        config,
        setup,
        header | {"mapping": bool(pilot.search)},
        lambda log: find_source(config, pilot, log),
        within_limits,
        not pilot.search,
    )
    if pilot.search:
        save_beside(log, pilot.search.routes.grid)
    return outcome, log
