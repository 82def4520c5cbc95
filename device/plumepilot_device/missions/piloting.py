"""The pilot as robot.toml sets it up. A mission and its replay both make and feed it here, so they cannot differ."""

from functools import partial

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.mission.pilot import Pilot, PilotSettings
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_core.trackers.tracker import Tracker
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record


def new_pilot(config: Config, model: TrackerModel, has_lidar: bool) -> Pilot:
    gas, mission = config.gas, config.mission
    assert gas and gas.baseline is not None
    settings = PilotSettings(
        chassis=config.chassis,
        has_lidar=has_lidar,
        max_step=mission.max_step,
        stride=mission.stride,
        baseline=gas.baseline,
        follow_haze=gas.follow_haze,
        stand_off=mission.stand_off,
        lag=gas.lag,
        dwell=mission.dwell,
        box=config.area.box,
    )
    return Pilot(settings, partial(Tracker, model, mission.max_step, mission.seed), model.kind.odor_blind)


def show_scan(pilot: Pilot, scan: Record) -> None:
    """Gives the pilot a scan as the log has it, in whole millimetres."""
    x, y, heading = scan["pose"]
    pilot.look(Pose(complex(x, y), heading), np.array(scan["ranges"]) / 1000)
