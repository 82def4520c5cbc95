"""What host and robot must agree on: trackers, explorers, kinematics, maps and file formats. Needs numpy alone."""

from plumepilot_core.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.explorer import Explorer, load_explorer
from plumepilot_core.tracker import Move, Tracker, load_tracker

__all__ = ["Chassis", "Explorer", "InputError", "Move", "Tracker", "load_explorer", "load_tracker"]
