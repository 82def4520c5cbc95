"""The control loop: poll the sensors, decide, pass the gate, log."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from plumepilot_device.clock import Clock
from plumepilot_device.config import MissionSettings
from plumepilot_device.motion import CYCLE, Steps
from plumepilot_device.readings import STOP
from plumepilot_device.robot import Robot
from plumepilot_device.run_log import RunLog

POSE_SECONDS = 0.25  # between the log's poses


class Status(IntEnum):
    """How a run ended, which is also the exit status."""

    FOUND = 0
    FAULT = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    STOPPED = 4


class Outcome(NamedTuple):
    status: Status
    message: str
    source: tuple[float, float] | None = None
    uncertainty: float | None = None


def run_mission(
    robot: Robot,
    mission: Steps[Outcome],
    limits: MissionSettings,
    clock: Clock,
    log: RunLog,
    stop_reason: Callable[[], str] = lambda: "",
) -> Outcome:
    """Run until the mission, a limit, the gate or the operator ends it. The caller closes the robot."""
    next(mission)
    zero, armed_at, hold, logged_at = clock.now(), None, "", -POSE_SECONDS
    while True:
        now = clock.now() - zero
        state = robot.sense(now)
        if robot.gate.fault:
            return Outcome(Status.FAULT, robot.gate.fault)
        if reason := stop_reason():
            return Outcome(Status.STOPPED, f"Stopped by {reason}")
        if robot.gate.hold != hold:
            hold = robot.gate.hold
            log.write("gate", time=now, hold=hold)
        armed_at = now if armed_at is None and not hold else armed_at
        if armed_at is not None and now - armed_at >= limits.time_limit:
            return Outcome(Status.NOT_FOUND, f"No source found within the time limit of {limits.time_limit:g} s")
        if state.travelled >= limits.distance_limit:
            return Outcome(
                Status.NOT_FOUND, f"No source found within the distance limit of {limits.distance_limit:g} m"
            )

        try:
            wanted = STOP if hold else mission.send(state)
        except StopIteration as end:
            return end.value
        sent = robot.drive(clock.now() - zero, wanted)
        if now - logged_at >= POSE_SECONDS - 1e-6:
            logged_at = now
            pose, wind = [round(v, 4) for v in state.pose], [round(v, 3) for v in state.wind[1:]]
            command = [round(v, 3) for v in sent]
            log.write("state", time=round(now, 3), pose=pose, wind=wind, level=state.gas.level, command=command)
        clock.wait_until(zero + now + CYCLE)
