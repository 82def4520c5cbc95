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
        self._config = config
        self._safety = config.safety
        self._drive = drive
        self.heard: dict[Device, float | None] = dict.fromkeys(devices)  # when each last gave a reading
        self._began: float | None = None
        self._charged_at = -math.inf
        self._left_watch = WheelWatch("left")
        self._right_watch = WheelWatch("right")
        self._wheels = Wheels(0.0, 0.0, 0.0)
        self._judges_wheels = watch_wheels  # calibration drives motors that may stall or run backwards
        self.sent = STOP
        self._sent_at = 0.0
        self._chassis = config.chassis
        self.hold = "starting"  # why the motors are held for now, if they are
        self.blocked = False  # whether the last command met an obstacle
        self.stop: Outcome | None = None  # why they were stopped for good, if they were

    def latch(self, reason: str, status: Status = Status.FAULT) -> None:
        """Stops the motors for good. The first reason stands."""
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
        seconds = min(wheels.time - self._wheels.time, 2 * CYCLE)
        left_speed, right_speed = wheel_speeds(self.sent.speed, self.sent.turn, self._config.drive.track)
        left_fault = self._left_watch.judge(left_speed, seconds, wheels.left - self._wheels.left)
        right_fault = self._right_watch.judge(right_speed, seconds, wheels.right - self._wheels.right)
        if left_fault or right_fault:
            self.latch(left_fault or right_fault)
        self._wheels = wheels

    def check(self, now: float) -> None:
        """Holds the motors if a device is quiet, and stops them if it has been so for too long."""
        if self._began is None:
            self._began = now
        self.hold = ""
        for device, heard in self.heard.items():
            if heard is None:
                self.hold = self.hold or f"waiting for the {device.name}"
                if now - self._began > device.ready_within:
                    self.latch(f"the {device.name} gives no reading: {device.trouble}")
            elif now - heard > device.quiet_after:
                self.hold = self.hold or f"the {device.name} has gone quiet"
                # A sensor that has restarted is given its warm-up as well.
                expected_from = max(heard, getattr(device, "warm_at", heard))
                if now - expected_from > device.quiet_after + self._safety.patience:
                    self.latch(f"the {device.name} went quiet: {device.trouble}")

    def send(self, now: float, state: State, wanted: Command) -> Command:
        """Gives what was really sent."""
        # Checked again, because the time that a decision took may have made the readings old.
        self.check(now)
        if not all(map(math.isfinite, wanted)):
            self.latch(f"the controller asked for {wanted}")
        x, y, _ = state.pose
        beyond = distance_to_box(np, x, y, self._config.area.box)
        if beyond > self._safety.fence:
            self.latch(f"the robot is {beyond:.2f} m outside the work rectangle, past 'safety.fence'; carry it back")
        command = STOP
        if not self.hold and not self.stop:
            speed, turn = self._chassis.limit(np, wanted.speed, wanted.turn)
            command = Command(float(speed), float(turn))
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
        speeds = np.array([command.speed])
        turns = np.array([command.turn])
        return bool(self._chassis.blocked(state.seen, speeds, turns)[0])

    def _ramp(self, wanted: Command, seconds: float) -> Command:
        """Only speeding up is limited: a stop is never delayed. Both parts shrink together, as in `limit`."""
        speed_share = _share_in_reach(wanted.speed, self.sent.speed, self._safety.max_acceleration * seconds)
        turn_share = _share_in_reach(wanted.turn, self.sent.turn, self._safety.max_turn_acceleration * seconds)
        share = min(1.0, speed_share, turn_share)
        return Command(share * wanted.speed, share * wanted.turn)


def _share_in_reach(new: float, old: float, most_gain: float) -> float:
    """How much of a new speed can be reached from the old one. A reversal starts from rest."""
    if not new:
        return 1.0
    start = abs(old) if new * old > 0 else 0.0
    return (start + most_gain) / abs(new)
