"""The one way to the motors. It trusts nothing that comes before it."""

import math
from collections.abc import Sequence

from plumepilot_device.config import SafetySettings
from plumepilot_device.drivers import Device, Drive
from plumepilot_device.readings import STOP, Command, Reading


class Gate:
    """Holds the motors while any device is quiet. A stop is latched: nothing moves after it."""

    def __init__(self, settings: SafetySettings, drive: Drive, devices: Sequence[Device]) -> None:
        self._settings, self._drive, self._devices = settings, drive, devices
        self._heard: dict[type, float] = {}
        self._began: float | None = None
        self.hold = "starting"  # why the motors are held for now, if they are
        self.fault = ""  # why they were stopped for good, if they were

    def hear(self, reading: Reading) -> None:
        self._heard[type(reading)] = reading.time

    def latch(self, reason: str) -> None:
        self.fault = self.fault or reason

    def check(self, now: float) -> None:
        self._began, self.hold = now if self._began is None else self._began, ""
        for device in self._devices:
            heard = self._heard.get(device.gives)
            if heard is None:
                self.hold = self.hold or f"waiting for the {device.name}"
                if now - self._began > device.ready_within:
                    self.latch(f"the {device.name} gives no reading: {device.trouble}")
            elif now - heard > device.quiet_after:
                self.hold = self.hold or f"the {device.name} has gone quiet"
                if now - heard > device.quiet_after + self._settings.patience:
                    self.latch(f"the {device.name} went quiet: {device.trouble}")

    def send(self, now: float, wanted: Command) -> Command:
        """Gives what was really sent."""
        # Checked again, because the time that a decision took may have made the readings old.
        self.check(now)
        if not all(map(math.isfinite, wanted)):
            self.latch(f"the controller asked for {wanted}")
        command = STOP if self.hold or self.fault else self._limit(wanted)
        self._drive.command(now, command)
        return command

    def _limit(self, wanted: Command) -> Command:
        # Both parts shrink together, which keeps the path's curvature.
        over = max(abs(wanted.speed) / self._settings.max_speed, abs(wanted.turn) / self._settings.max_turn_rate, 1)
        return Command(wanted.speed / over, wanted.turn / over)
