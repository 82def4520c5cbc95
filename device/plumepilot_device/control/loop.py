"""The control loop: poll the sensors, decide, pass the gate, log."""

import time
from collections import Counter
from collections.abc import Callable

from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.control.robot import Robot
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import Outcome
from plumepilot_device.readings import CYCLE, STOP, Command
from plumepilot_device.state.current import State
from plumepilot_device.state.records import scan_record, state_record

STATE_SECONDS = 0.25  # between the log's records of the state
SCAN_SECONDS = 0.5  # and of scans
TICKS_PER_SECOND = 1e5  # a cycle's work is timed in ticks of 10 µs

# Called in every cycle with the state, why the motors are held, and the seconds since arming. It can end the run.
Overseer = Callable[[State, str, float], Outcome | None]


def run_mission(
    robot: Robot, mission: Steps[Outcome], clock: Clock, log: RunLog, oversee: Overseer, log_scans: bool = True
) -> Outcome:
    """Run until the mission, the gate or the overseer ends it. The caller closes the robot."""
    next(mission)
    zero = clock.now()
    armed_at = None
    recorder = _Recorder(log, log_scans)
    work = Counter[int]()  # how many cycles took each number of ticks
    try:
        while True:
            began = time.perf_counter()
            now = clock.now() - zero
            state = robot.sense(now)
            if armed_at is None and not robot.hold:
                armed_at = now
            armed_for = 0.0 if armed_at is None else now - armed_at
            outcome = robot.stop or oversee(state, robot.hold, armed_for)
            if outcome:
                return outcome
            recorder.note_gate(now, robot.hold, state.blocked)
            try:
                wanted = STOP if robot.hold else mission.send(state)
            except StopIteration as end:
                return end.value
            sent = robot.drive(clock.now() - zero, wanted)

            recorder.note_state(now, state, sent)
            ticks = int((time.perf_counter() - began) * TICKS_PER_SECOND) + 1
            work[ticks] += 1
            clock.wait_until(zero + now + CYCLE)
    finally:
        log.write("timing", **_percentiles(work))


class _Recorder:
    """Chooses what of each cycle goes into the log."""

    def __init__(self, log: RunLog, log_scans: bool) -> None:
        self._log = log
        self._log_scans = log_scans
        self._hold = ""
        self._blocked = False
        self._state_at = -STATE_SECONDS
        self._scan_at = -SCAN_SECONDS

    def note_gate(self, now: float, hold: str, blocked: bool) -> None:
        newly_blocked = blocked and not self._blocked
        if hold != self._hold or newly_blocked:
            self._log.write("gate", time=now, hold=hold, blocked=newly_blocked)
        self._hold = hold
        self._blocked = blocked

    def note_state(self, now: float, state: State, sent: Command) -> None:
        """The state or a fresh scan, when one is due, but never both in one cycle."""
        if now - self._state_at >= STATE_SECONDS - 1e-6:
            self._state_at = now
            self._log.write("state", **state_record(state), command=[round(value, 3) for value in sent])
        elif self._log_scans and state.scan.time == now and now - self._scan_at >= SCAN_SECONDS - 1e-6:
            self._scan_at = now
            self._log.write("scan", **scan_record(state))


def _percentiles(work: Counter[int]) -> dict[str, float]:
    """Of the seconds that a cycle's work took."""
    total = work.total()
    result = {"cycles": float(total)}
    passed = 0
    for ticks, count in sorted(work.items()):
        passed += count
        for name, share in (("median", 0.5), ("p99", 0.99), ("longest", 1)):
            if passed >= share * total:
                result.setdefault(name, ticks / TICKS_PER_SECOND)
    return result
