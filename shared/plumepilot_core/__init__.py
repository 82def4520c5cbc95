"""What host and robot must agree on: trackers, explorers, policies, maps and file formats. Needs numpy alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plumepilot_core.errors import InputError

if TYPE_CHECKING:
    from plumepilot_core.body.chassis import Chassis
    from plumepilot_core.catalogue import load_explorer, load_policy, load_table, load_tracker
    from plumepilot_core.explorers.explorer import Explorer
    from plumepilot_core.pomdp.policy import Policy
    from plumepilot_core.trackers.steering import Move
    from plumepilot_core.trackers.tracker import Tracker

__all__ = [
    "Chassis",
    "Explorer",
    "InputError",
    "Move",
    "Policy",
    "Tracker",
    "load_explorer",
    "load_policy",
    "load_table",
    "load_tracker",
]
_HOMES = {
    "body.chassis": ("Chassis",),
    "catalogue": ("load_explorer", "load_policy", "load_table", "load_tracker"),
    "explorers.explorer": ("Explorer",),
    "pomdp.policy": ("Policy",),
    "trackers.steering": ("Move",),
    "trackers.tracker": ("Tracker",),
}


def __getattr__(name: str) -> Any:
    """Each is imported when it is first used, so that `plumepilot --help` does not wait for numpy."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
