"""What host and robot must agree on: inference, trackers, kinematics and file formats. Needs numpy alone."""

from plumepilot_core.errors import InputError
from plumepilot_core.tracker import Move, Tracker, load_tracker

__all__ = ["InputError", "Move", "Tracker", "load_tracker"]
