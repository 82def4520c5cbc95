"""The control loop: poll the sensors, decide, pass the gate, log."""

import time
from collections import Counter
from collections.abc import Callable

from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.control.robot import Robot
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import Outcome
from plumepilot_device.readings import CYCLE, STOP
from plumepilot_device.state.current import State
from plumepilot_device.state.records import scan_record, state_record

STATE_SECONDS, SCAN_SECONDS = 0.25, 0.5  # between the log's records

# Called in every cycle with the state, why the motors are held, and the seconds since arming. It can end the run.
Overseer = Callable[[State, str, float], Outcome | None]


def run_mission(
    robot: Robot, mission: Steps[Outcome], clock: Clock, log: RunLog, oversee: Overseer, log_scans: bool = True
) -> Outcome:
    """Run until the mission, the gate or the overseer ends it. The caller closes the robot."""
    next(mission)
    zero, armed_at, hold, blocked = clock.now(), None, "", False
    state_at, scan_at, work = -STATE_SECONDS, -SCAN_SECONDS, Counter[int]()
    try:
        while True:
            began, now = time.perf_counter(), clock.now() - zero
            state = robot.sense(now)
            armed_at = now if armed_at is None and not robot.hold else armed_at
            if outcome := robot.stop or oversee(state, robot.hold, 0.0 if armed_at is None else now - armed_at):
                return outcome
            if robot.hold != hold or state.blocked > blocked:
                log.write("gate", time=now, hold=robot.hold, blocked=state.blocked > blocked)
            hold, blocked = robot.hold, state.blocked
            try:
                wanted = STOP if robot.hold else mission.send(state)
            except StopIteration as end:
                return end.value
            sent = robot.drive(clock.now() - zero, wanted)

            if now - state_at >= STATE_SECONDS - 1e-6:
                state_at = now
                log.write("state", **state_record(state), command=[round(v, 3) for v in sent])
            elif log_scans and state.scan.time == now and now - scan_at >= SCAN_SECONDS - 1e-6:
                scan_at = now
                log.write("scan", **scan_record(state))
            work[int((time.perf_counter() - began) * 1e5) + 1] += 1
            clock.wait_until(zero + now + CYCLE)
    finally:
        log.write("timing", **_percentiles(work))


def _percentiles(work: Counter[int]) -> dict[str, float]:
    """Of the seconds that a cycle's work took, from their counts in steps of 10 µs."""
    result, passed, total = {"cycles": float(work.total())}, 0, work.total()
    for steps, count in sorted(work.items()):
        passed += count
        for name, share in (("median", 0.5), ("p99", 0.99), ("longest", 1)):
            if passed >= share * total:
                result.setdefault(name, steps / 1e5)
    return result
