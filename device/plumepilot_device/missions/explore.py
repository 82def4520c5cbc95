"""The exploring mission: each scan goes to the explorer, and its command holds until the next."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from plumepilot_core import Explorer
from plumepilot_core.catalogue import load_explorer_model
from plumepilot_core.explorers.model import ExplorerModel, explorer_files
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record, RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.control.session import Setup, run_session, save_beside
from plumepilot_device.outcome import Outcome, Status
from plumepilot_device.readings import CYCLE, STOP, Command
from plumepilot_device.state.current import NEVER, State
from plumepilot_device.state.records import scan_record

STALE = 0.5  # seconds without a scan, after which a command no longer holds
NOTE_SECONDS = 5.0  # between words on the progress
TRAPPED = 30.0  # seconds without moving, after which the run ends
LEAST_MOVE = 0.05  # metres that count as moving


def new_explorer(config: Config, model: ExplorerModel) -> Explorer:
    return Explorer(model, config.explorer_chassis, config.area.box, config.mission.seed)


def decide(explorer: Explorer, scan: Record) -> Command:
    """From the log's record, so that a log can be played through an explorer again."""
    speed, turn = explorer.step(scan["clock"], np.array(scan["ranges"]) / 1000, scan["pose"])
    return Command(speed, turn)


def explore(explorer: Explorer, log: RunLog, watch: Callable[[Record], None]) -> Steps[Outcome]:
    command = STOP
    scanned_at = NEVER
    clock = 0.0  # it counts cycles, so it stands while the gate holds the motors
    told_at = 0.0
    state = yield STOP
    moved_at = clock
    moved_to = state.frame.place
    while not explorer.done:
        if state.scan.time > scanned_at:
            scanned_at = state.scan.time
            scan = scan_record(state) | {"clock": round(clock, 3)}
            command = decide(explorer, scan)
            log.write("scan", **scan, command=command)
        if clock - told_at >= NOTE_SECONDS:
            told_at = clock
            watch({"kind": "progress", "time": state.time, "pose": state.pose, "area": explorer.grid.free_area})
        place = state.frame.place
        if abs(place - moved_to) > LEAST_MOVE:
            moved_at = clock
            moved_to = place
        if clock - moved_at > TRAPPED:
            return Outcome(Status.NOT_FOUND, f"The robot has found no way to move for {TRAPPED:g} s")
        fresh = state.time - scanned_at < STALE
        state = yield command if fresh else STOP
        clock += CYCLE
    if state.travelled < LEAST_MOVE:
        return Outcome(
            Status.NOT_FOUND, "The robot found nowhere to go; give it room, and check [area] and [footprint]"
        )
    return Outcome(Status.FOUND, "Explored all that can be reached")


def run_explore(config: Config, setup: Setup) -> tuple[Outcome, RunLog]:
    """However the run ends, the map is saved beside the log."""
    model = load_explorer_model(Path(config.explore.model or ""))
    limit = config.explore.time_limit
    explorer = new_explorer(config, model)

    def within_limit(state: State, hold: str, seconds: float) -> Outcome | None:
        return Outcome(Status.NOT_FOUND, f"Explored until the time limit of {limit:g} s") if seconds >= limit else None

    header = {"mission": "explore", "model": explorer_files(model)}
    outcome, log = run_session(
        config, setup, header, lambda log: explore(explorer, log, setup.watch), within_limit, log_scans=False
    )
    save_beside(log, explorer.grid)
    return outcome, log
