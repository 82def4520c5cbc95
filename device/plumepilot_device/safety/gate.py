"""The one way to the motors. It trusts nothing that comes before it."""

import math
from collections.abc import Sequence

import numpy as np

from plumepilot_core.maths.geometry import distance_to_box, wheel_speeds
from plumepilot_device.config.schema import Config
from plumepilot_device.drivers import Device, Drive
from plumepilot_device.outcome import Outcome, Status
from plumepilot_device.readings import CYCLE, STOP, Battery, Button, Command, Reading, Scan, Wheels
from plumepilot_device.safety.stall import WheelWatch
from plumepilot_device.state.current import State

SAG_SECONDS = 3.0  # that the battery may spend below its limit, as it does when the motors start


class Gate:
    """Holds the motors while any device is quiet. A stop is latched: nothing moves after it."""

    def __init__(self, config: Config, drive: Drive, devices: Sequence[Device], watch_wheels: bool = True) -> None:
        self._config, self._safety, self._drive = config, config.safety, drive
        self.heard: dict[Device, float | None] = dict.fromkeys(devices)
        self._began: float | None = None
        self._charged_at = -math.inf
        self._watches, self._wheels = (WheelWatch("left"), WheelWatch("right")), Wheels(0.0, 0.0, 0.0)
        self._judges_wheels = watch_wheels  # calibration drives motors that may stall or run backwards
        self.sent, self._sent_at = STOP, 0.0
        self._chassis = config.chassis
        self.hold = "starting"  # why the motors are held for now, if they are
        self.blocked = False  # whether the last command met an obstacle
        self.stop: Outcome | None = None  # why they were stopped for good, if they were

    def latch(self, reason: str, status: Status = Status.FAULT) -> None:
        self.stop = self.stop or Outcome(status, reason)

    def hear(self, device: Device, reading: Reading) -> None:
        match reading:
            case Button(pressed=True) if self.heard[device] is None:
                self.latch("the stop button is pressed, or its wire is loose; it must connect its pin to ground")
            case Button(pressed=True):
                self.latch("Stopped by the button", Status.STOPPED)
            case Battery() if reading.volts >= self._safety.min_voltage:
                self._charged_at = reading.time
            case Battery() if reading.time - self._charged_at > SAG_SECONDS:
                limit = f"'safety.min_voltage' is {self._safety.min_voltage:g}"
                self.latch(f"the battery is low, at {reading.volts:.1f} V, and {limit}; charge it, or switch it on")
            case Wheels() if self._judges_wheels:
                self._watch_wheels(reading)
        self.heard[device] = reading.time

    def _watch_wheels(self, wheels: Wheels) -> None:
        seconds, speeds = (
            min(wheels.time - self._wheels.time, 2 * CYCLE),
            wheel_speeds(*self.sent, self._config.drive.track),
        )
        for watch, speed, before, after in zip(self._watches, speeds, self._wheels[1:], wheels[1:], strict=True):
            if fault := watch.judge(speed, seconds, after - before):
                self.latch(fault)
        self._wheels = wheels

    def check(self, now: float) -> None:
        self._began, self.hold = now if self._began is None else self._began, ""
        for device, heard in self.heard.items():
            if heard is None:
                self.hold = self.hold or f"waiting for the {device.name}"
                if now - self._began > device.ready_within:
                    self.latch(f"the {device.name} gives no reading: {device.trouble}")
            elif now - heard > device.quiet_after:
                self.hold = self.hold or f"the {device.name} has gone quiet"
                # A sensor that has restarted is given its warm-up as well.
                if now - max(heard, getattr(device, "warm_at", heard)) > device.quiet_after + self._safety.patience:
                    self.latch(f"the {device.name} went quiet: {device.trouble}")

    def send(self, now: float, state: State, wanted: Command) -> Command:
        """Gives what was really sent."""
        # Checked again, because the time that a decision took may have made the readings old.
        self.check(now)
        if not all(map(math.isfinite, wanted)):
            self.latch(f"the controller asked for {wanted}")
        if (beyond := distance_to_box(np, state.pose[0], state.pose[1], self._config.area.box)) > self._safety.fence:
            self.latch(f"the robot is {beyond:.2f} m outside the work rectangle, past 'safety.fence'; carry it back")
        command = STOP if self.hold or self.stop else Command(*map(float, self._chassis.limit(np, *wanted)))
        # Judged at the speed that is wanted, or the robot would creep up to an obstacle on the ramp's first steps.
        self.blocked = self._blocks(state, command)
        self.sent = STOP if self.blocked else self._ramp(command, min(now - self._sent_at, 2 * CYCLE))
        self._sent_at = now
        self._drive.command(now, self.sent)
        return self.sent

    def outside(self, scan: Scan) -> Scan:
        """Without the robot's own parts, such as a mast. `scan` is in the robot's frame."""
        keep = self._chassis.gap(scan.points) > 0
        return Scan(scan.time, scan.points[keep], scan.ages[keep])

    def _blocks(self, state: State, command: Command) -> bool:
        if command == STOP or not len(state.scan.points):
            return False
        return bool(self._chassis.blocked(state.seen, np.array([command.speed]), np.array([command.turn]))[0])

    def _ramp(self, wanted: Command, seconds: float) -> Command:
        """Only speeding up is limited: a stop is never delayed. Both parts shrink together, as in `limit`."""
        share, limits = 1.0, (self._safety.max_acceleration, self._safety.max_turn_acceleration)
        for new, old, limit in zip(wanted, self.sent, limits, strict=True):
            if new:
                share = min(share, (abs(old) * (new * old > 0) + limit * seconds) / abs(new))
        return Command(share * wanted.speed, share * wanted.turn)
