"""One run, from opening the robot to the last line of its log."""

import contextlib
import platform
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumepilot_core.files.access import write_together
from plumepilot_core.files.outputs import unused_name
from plumepilot_core.navigation.occupancy import OccupancyGrid, map_files
from plumepilot_device.config.calibration import read_calibration
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record, RunLog
from plumepilot_device.control.loop import Overseer, run_mission
from plumepilot_device.control.motion import Steps
from plumepilot_device.control.robot import Robot
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import Outcome, RobotFault, Status
from plumepilot_device.state.current import State


class Setup(NamedTuple):
    """What a mission is run on, and by whom."""

    clock: Clock
    open_robot: Callable[[], Robot]
    stop_reason: Callable[[], str] = lambda: ""
    watch: Callable[[Record], None] = lambda record: None


def run_session(
    config: Config,
    setup: Setup,
    header: Record,
    mission: Callable[[RunLog], Steps[Outcome]],
    oversee: Overseer = lambda state, hold, seconds: None,
    log_scans: bool = True,  # not if the mission logs its own
) -> tuple[Outcome, RunLog]:
    """However the mission ends, the motors are stopped first and the log says why."""
    machine = {"python": platform.python_version(), "numpy": np.__version__, "processor": platform.machine()}
    header = header | {"calibration": read_calibration(Path(config.calibration))}
    log = RunLog(Path(config.log.folder), {"config": asdict(config), "machine": machine, **header}, setup.watch)

    def overseer(state: State, hold: str, seconds: float) -> Outcome | None:
        reason = setup.stop_reason()
        return Outcome(Status.STOPPED, f"Stopped by {reason}") if reason else oversee(state, hold, seconds)

    try:
        with contextlib.closing(setup.open_robot()) as robot:
            outcome = run_mission(robot, mission(log), setup.clock, log, overseer, log_scans)
            robot.tell(outcome)
    except RobotFault as fault:
        outcome = Outcome(Status.FAULT, str(fault))
    except KeyboardInterrupt:
        outcome = Outcome(Status.STOPPED, "Stopped by SIGINT")
    except Exception:
        outcome = Outcome(Status.FAULT, f"an error in the program:\n{traceback.format_exc()}")
    log.write("end", **outcome._asdict() | {"status": outcome.status.name.lower()})
    log.close()
    return outcome, log


def save_beside(log: RunLog, grid: OccupancyGrid) -> None:
    """Saves the map beside the log, and leaves word of how that went in `log.map_words`."""
    if not grid.evidence.size:
        return
    try:
        path = unused_name(log.path.with_suffix(".yaml"), beside=".pgm")  # a Pi with no network repeats its dates
        write_together(map_files(grid, path))
        log.map_words = f"Map: {path}, with {grid.free_area:.1f} m2 of floor"
    except OSError as error:
        log.map_words = f"The map was not saved: {error.strerror}"
