"""The command lines of the launchers in device/. The host's commands call the same functions."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_device.cli.console import catching_signals, launch, launcher_parser, narrate, say, tell_end
from plumepilot_device.config.load import (
    NoBaseline,
    load_config,
    load_explore_config,
    load_plume_config,
    unused_calibration,
)
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.robot import LocalRobot, Robot
from plumepilot_device.control.session import Setup
from plumepilot_device.hardware.machine import RealHardware
from plumepilot_device.link.bridge import Bridge, by_hand
from plumepilot_device.link.channel import PortInUse, open_channel
from plumepilot_device.link.remote import RemoteRobot
from plumepilot_device.link.stop import hearing_stops, stop_local
from plumepilot_device.missions import keyboard
from plumepilot_device.missions.explore import run_explore
from plumepilot_device.missions.plume import run_plume
from plumepilot_device.outcome import Outcome, Status

Mission = Callable[[Config, Setup], tuple[Outcome, RunLog]]
STATUSES = """Ctrl-C stops the robot. The exit status is 0 if it {succeeded},
3 if it {failed}, 1 on a fault, 2 on a wrong setting or model, and 4 if it was stopped."""


@contextlib.contextmanager
def operating(path: Path, config: Config, steered: bool = False, watch_wheels: bool = True) -> Iterator[Setup]:
    """This machine's robot, or the one at the other end of the link, with every way to stop it."""
    with catching_signals() as signalled, contextlib.ExitStack() as stack:
        channel = None
        if config.link:
            with contextlib.suppress(PortInUse):  # by a bridge, which passes a stop on
                channel = stack.enter_context(contextlib.closing(open_channel(config.link, listen=not config.remote)))
        told = stack.enter_context(hearing_stops(path, None if config.remote else channel))
        hardware = RealHardware(config)

        def open_robot() -> Robot:
            if channel and config.remote:
                return RemoteRobot(config, channel, steered)
            return LocalRobot(config, hardware, (), watch_wheels)

        yield Setup(hardware.clock, open_robot, stop_reason=lambda: signalled() or told(), watch=narrate)


def search(offer_baseline: Callable[[Path], bool], config: Path, model: str | None = None, quiet: bool = False) -> int:
    """Gives the exit status, as the other missions do. `offer_baseline` says whether it has measured a missing one."""
    try:
        settings = load_plume_config(config, model)
    except NoBaseline:
        if not offer_baseline(config):
            raise
        settings = load_plume_config(config, model)
    return _carry_out(run_plume, config, settings, settings.mission.model, quiet)


def explore(config: Path, model: str | None = None, quiet: bool = False) -> int:
    settings = load_explore_config(config, model)
    return _carry_out(run_explore, config, settings, settings.explore.model, quiet)


def _carry_out(run: Mission, path: Path, config: Config, model: str | None, quiet: bool) -> int:
    for note in unused_calibration(path, config):
        say(f"Note: {note}.", error=True)
    if not quiet:
        say(f"The model is {Path(str(model)).name}. Ctrl-C stops the robot.")
    with operating(path, config) as setup:
        ended = run(config, setup._replace(watch=lambda record: None) if quiet else setup)
    return tell_end(*ended)


def steer(config: Path) -> int:
    """Driving by keyboard. Being stopped is its normal end."""
    settings = by_hand(load_config(config))
    if settings.emulator.clock:
        raise InputError("keyboard driving needs the real clock; emulate with --real-time")
    with keyboard.terminal_keys() as typed, operating(config, settings, steered=True) as setup:
        say(keyboard.HELP)
        ended = keyboard.run_keyboard(settings, setup, typed)
    status = tell_end(*ended)
    return 0 if status == Status.STOPPED else status


def relay(config: Path) -> int:
    """The bridge, which lets a PC run missions on this robot."""
    settings = load_config(config)
    if not settings.link or settings.link.remote:
        raise InputError(f"{config}: the bridge runs on the robot, and needs a [link] section without 'remote = true'")
    if settings.emulator.clock:
        raise InputError("the bridge needs the real clock; emulate with --real-time")
    hardware = RealHardware(settings)
    link = settings.link
    with (
        catching_signals() as stop_reason,
        contextlib.closing(Bridge(settings, hardware, open_channel(link, True), lambda: stop_local(config))) as bridge,
    ):
        say(f"Listening on {link.address}:{link.port}. The PC needs a copy of {link.key}. Ctrl-C ends the bridge.")
        for ended in bridge.serve(stop_reason, narrate):
            tell_end(*ended)
    return 0


def _mission_main(work: Callable[..., int], launcher: str, does: str, succeeded: str, failed: str) -> int:
    statuses = STATUSES.format(succeeded=succeeded, failed=failed)
    parser = launcher_parser(launcher, f"{does} The robot will move.", statuses)
    parser.add_argument("--model", help="a model folder or shipped name, in place of the configuration's")
    parser.add_argument("--quiet", action="store_true", help="print only the result")
    return launch(work, parser)


def plume_main(offer_baseline: Callable[[Path], bool]) -> int:
    return _mission_main(
        partial(search, offer_baseline),
        "device/run_plume.py",
        does="Search for a gas or smoke source, and say where it is.",
        succeeded="found the source",
        failed="searched and found none",
    )


def explore_main() -> int:
    return _mission_main(
        explore,
        "device/run_explore.py",
        does="Explore a room with the lidar, and map it.",
        succeeded="has seen all that it can reach",
        failed="ran out of time or room",
    )


def bridge_main() -> int:
    return launch(
        relay,
        launcher_parser("device/run_bridge.py", "Relay this robot's sensors and motors to a PC that has its key."),
    )


def keyboard_main() -> int:
    return launch(steer, launcher_parser("device/run_keyboard.py", "Drive the robot by hand.", keyboard.HELP))
