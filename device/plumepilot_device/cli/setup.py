"""The command line of setup_robot.py."""

from pathlib import Path

from plumepilot_device.cli.console import launch, launcher_parser, say
from plumepilot_device.setup.doctor import doctor, findings_text
from plumepilot_device.setup.init import init
from plumepilot_device.setup.service import write_unit

COMMANDS = """init     writes a robot.toml, with the ports of the devices that it finds
doctor   shows each device's rate and value, and the cure for each fault; it exits with 1 if there is one
service  writes a systemd unit that starts the bridge at boot"""


def _run(command: str, config: Path, robot: str | None, port: list[str] | None, force: bool) -> int:
    if command == "init":
        init(config, robot, port or (), force, say)
    elif command == "service":
        say(write_unit(config))
    else:
        say("Listening to the devices. No wheel will turn.")
        findings = doctor(config)
        say(findings_text(findings))
        if any(finding.problem for finding in findings):
            return 1
    return 0


def main() -> int:
    parser = launcher_parser("device/setup_robot.py doctor", "Set a robot up. No wheel turns.", COMMANDS)
    parser.add_argument("command", choices=["init", "doctor", "service"])
    parser.add_argument("--robot", help="for init: turtlebot3 or emir; default: by the devices found")
    parser.add_argument("--port", action="append", help="for init: a serial port to try; default: all")
    parser.add_argument("--force", action="store_true", help="for init: replace a file that exists")
    return launch(_run, parser)
