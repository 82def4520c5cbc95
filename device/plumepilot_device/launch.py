"""The command lines of the launchers in device/. The host's commands call the same functions."""

import argparse
import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_device import keyboard
from plumepilot_device.config import Config
from plumepilot_device.config_file import load_config, load_plume_config
from plumepilot_device.console import catching_signals, narrate, say, tell_end
from plumepilot_device.faults import RobotFault, Status
from plumepilot_device.hardware import RealHardware
from plumepilot_device.link.bridge import Bridge, by_hand
from plumepilot_device.link.channel import PortInUse, open_channel
from plumepilot_device.link.remote import RemoteRobot
from plumepilot_device.link.stop import Stops, known_as_running
from plumepilot_device.plume_mission import run_plume
from plumepilot_device.robot import LocalRobot
from plumepilot_device.session import Setup

STATUSES = """Ctrl-C stops the robot. The exit status is 0 if it found the source, 3 if it searched and found none,
1 on a fault, 2 on a wrong setting or model, and 4 if it was stopped."""


@contextlib.contextmanager
def operating(config: Config, steered: bool = False) -> Iterator[Setup]:
    """This machine's robot, or the one at the other end of the link, with every way to stop it."""
    with catching_signals() as signalled, contextlib.ExitStack() as stack:
        if os.name == "posix":
            stack.enter_context(known_as_running(Path(config.log.folder)))
        hardware, stops = RealHardware(config), None
        if config.link and config.link.remote:
            channel = stack.enter_context(contextlib.closing(open_channel(config.link, listen=False)))
            yield Setup(hardware.clock, lambda: RemoteRobot(config, channel, steered), signalled, narrate)
            return
        if config.link:
            with contextlib.suppress(PortInUse):  # by a bridge, which passes a stop on
                stops = Stops(stack.enter_context(contextlib.closing(open_channel(config.link, listen=True))))
        stop_reason = (lambda: signalled() or stops.reason()) if stops else signalled
        yield Setup(hardware.clock, lambda: LocalRobot(config, hardware), stop_reason, narrate)


def search(config: Path, model: str | None = None, quiet: bool = False) -> int:
    settings = load_plume_config(config, model)
    with operating(settings) as setup:
        ended = run_plume(settings, setup._replace(watch=lambda record: None) if quiet else setup)
    return tell_end(*ended)


def steer(config: Path) -> int:
    settings = by_hand(load_config(config))
    if settings.emulator.clock:
        raise InputError("keyboard driving needs the real clock; emulate with --real-time")
    with keyboard.terminal_keys() as typed, operating(settings, steered=True) as setup:
        say(keyboard.HELP)
        ended = keyboard.run_keyboard(settings, setup, typed)
    status = tell_end(*ended)
    return 0 if status == Status.STOPPED else status


def relay(config: Path) -> int:
    settings = load_config(config)
    if not settings.link or settings.link.remote:
        raise InputError(f"{config}: the bridge runs on the robot, and needs a [link] section without 'remote = true'")
    if settings.emulator.clock:
        raise InputError("the bridge needs the real clock; emulate with --real-time")
    hardware, link = RealHardware(settings), settings.link
    with (
        catching_signals() as stop_reason,
        contextlib.closing(Bridge(settings, hardware, open_channel(link, True))) as bridge,
    ):
        say(f"Listening on {link.address}:{link.port}. The PC needs a copy of {link.key}. Ctrl-C ends the bridge.")
        for ended in bridge.serve(stop_reason, narrate):
            tell_end(*ended)
    return 0


def _parser(name: str, description: str, epilog: str = "") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name,
        description=description,
        epilog=f"example:\n  python3 device/{name} --config robot.toml\n\n{epilog}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--config", type=Path, default=Path("robot.toml"), help="default: robot.toml")
    return parser


def _launch(work: Callable[..., int], parser: argparse.ArgumentParser) -> int:
    options: dict[str, Any] = vars(parser.parse_args())
    try:
        return work(**options)
    except (InputError, RobotFault, OSError) as error:
        say(f"Error: {error}", error=True)
        return Status.BAD_INPUT if isinstance(error, InputError) else Status.FAULT


def plume_main() -> int:
    parser = _parser(
        "run_plume.py", "Search for a gas or smoke source, and say where it is. The robot will move.", STATUSES
    )
    parser.add_argument("--model", help="a model folder or shipped name, in place of the configuration's")
    parser.add_argument("--quiet", action="store_true", help="print only the result")
    return _launch(search, parser)


def bridge_main() -> int:
    return _launch(relay, _parser("run_bridge.py", "Relay this robot's sensors and motors to a PC that has its key."))


def keyboard_main() -> int:
    return _launch(steer, _parser("run_keyboard.py", "Drive the robot by hand.", keyboard.HELP))
