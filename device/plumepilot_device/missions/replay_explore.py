"""Making an exploration's commands again, from the scans that its log holds."""

from collections.abc import Iterator
from typing import NamedTuple

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_device.missions.explore import decide, new_explorer
from plumepilot_device.readings import Command
from plumepilot_device.run_log import Run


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
