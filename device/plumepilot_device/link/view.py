"""What the bridge tells anyone with the key who only watches, as the studio does."""

from plumepilot_device.control.robot import LocalRobot
from plumepilot_device.link.channel import new_name
from plumepilot_device.link.packets import Message
from plumepilot_device.outcome import Outcome
from plumepilot_device.state.records import scan_record, state_record


class View:
    """Of one run, or of none yet."""

    def __init__(self, robot: LocalRobot | None = None) -> None:
        self._robot = robot
        self._about: Message = {"run": new_name()}
        self.told: Message | None = None  # how the PC said that its mission ended
        if robot:
            chassis = robot.config.chassis
            self._about["body"] = (chassis.length, chassis.width, chassis.radius)
            self._about["area"] = robot.config.area.box

    def close(self, outcome: Outcome) -> None:
        self._robot = None
        self._about["end"] = self.told or outcome._asdict()

    def now(self) -> Message:
        robot = self._robot
        if not robot:
            return self._about | {"running": False}
        state = robot.state
        sensors = []
        for device, heard in robot.gate.heard.items():
            age = None if heard is None else round(state.time - heard, 3)
            fine = age is not None and age <= device.quiet_after
            sensors.append({"name": device.name, "age": age, "fine": fine, "trouble": "" if fine else device.trouble})
        view = {
            "running": True,
            "hold": robot.hold,
            "blocked": state.blocked,
            "sensors": sensors,
            "state": state_record(state),
        }
        if len(state.scan.points):
            view["scan"] = scan_record(state)
        return self._about | view
