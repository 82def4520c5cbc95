"""Making a log's decisions again, from the readings that it holds."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from plumepilot_core import Move
from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.navigation.pieces import finish
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_device.missions.explore import decide, new_explorer
from plumepilot_device.missions.piloting import new_pilot, show_scan
from plumepilot_device.readings import Command
from plumepilot_device.run_log import Run

TOLERANCE = 1e-5  # metres and radians; numpy's versions round differently


class Step(NamedTuple):
    time: float
    logged: Move
    replayed: Move
    inputs: list[float] | None = None  # of the rules

    @property
    def turn(self) -> float:
        return math.remainder(self.replayed.heading - self.logged.heading, math.tau)

    @property
    def difference(self) -> float:
        """The largest in heading, length or declared place. Infinite if only one of the two declares."""
        old, new = self.logged, self.replayed
        place = (
            math.dist(old.source, new.source)
            if old.source and new.source
            else math.inf
            if old.source or new.source
            else 0
        )
        return max(abs(self.turn), abs(new.length - old.length), place)


def replay(run: Run, model: AnyModel | None = None) -> Iterator[Step]:
    """With another model: what it would have said at each of the places where the robot really stood."""
    config = run.config
    if not run.decisions or not config.gas or config.gas.baseline is None:
        raise InputError(
            f"{run.path}: holds no decisions. It ended before its first, or is a bridge's: take the PC's log"
        )
    if not isinstance(model := model or run.model, TrackerModel):
        raise InputError(f"{run.path} is a search for a source, which only a plume tracker can replay")
    pilot = new_pilot(config, model, has_lidar=bool(run.header.get("mapping")))
    scans = deque(run.scans)
    for record in run.decisions:
        while scans and scans[0]["time"] <= round(record["time"], 3):
            show_scan(pilot, scans.popleft())
        source = record.get("source")
        logged = Move(record["heading"], record["length"], source and tuple(source), record.get("uncertainty"))
        sample = Sample(record["time"], record["level"], tuple(record["wind"]), tuple(record["pose"]))
        move = finish(pilot.decide(sample, record.get("left", math.inf)))[0].move
        yield Step(record["time"], logged, move or Move(sample.pose[2], 0.0), pilot.inputs)


class Steering(NamedTuple):
    time: float
    logged: Command
    replayed: Command

    @property
    def difference(self) -> float:
        return max(abs(new - old) for new, old in zip(self.replayed, self.logged, strict=True))


def replay_exploring(run: Run, model: AnyModel | None = None) -> Iterator[Steering]:
    scans = [scan for scan in run.scans if "command" in scan]
    if not scans:
        raise InputError(f"{run.path}: holds no decisions, as the robot never set off")
    if not isinstance(model := model or run.model, ExplorerModel):
        raise InputError(f"{run.path} is an exploration, which only an explorer can replay")
    explorer = new_explorer(run.config, model)
    for scan in scans:
        yield Steering(scan["time"], Command(*scan["command"]), decide(explorer, scan))
