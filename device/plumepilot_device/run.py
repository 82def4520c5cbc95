"""The command line of run_plume.py."""

import argparse
import contextlib
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_core.model import load_model, model_files
from plumepilot_device.clock import Clock, open_clock
from plumepilot_device.config import Config, load_config
from plumepilot_device.drivers import Port
from plumepilot_device.faults import RobotFault
from plumepilot_device.loop import Outcome, Status, run_mission
from plumepilot_device.plume_mission import find_source
from plumepilot_device.port import SerialPort
from plumepilot_device.robot import Robot
from plumepilot_device.run_log import Record, RunLog

NO_CONFIG = """{path} does not exist. To get one:
  for a real robot, copy device/robots/turtlebot3.toml to robot.toml and fill in its ports, area and baseline;
  with no hardware, run `plumepilot emulate --out DIR`, and pass --config DIR/robot.toml here."""
EPILOG = """example:
  python3 device/run_plume.py --config robot.toml

Ctrl-C stops the robot. The exit status is 0 if it found the source, 3 if it searched and found none,
1 on a fault, 2 on a wrong setting or model, and 4 if it was stopped."""


def say(text: str, error: bool = False) -> None:
    with contextlib.suppress(OSError):  # the terminal may have gone, as it has after SIGHUP
        print(text, file=sys.stderr if error else sys.stdout, flush=True)


def narrate(record: Record) -> None:
    if record["kind"] == "gate":
        say(f"{record['time']:6.1f} s  {'holding: ' + record['hold'] if record['hold'] else 'searching'}")
    elif record["kind"] == "decision":
        (x, y, _), (wind_x, wind_y) = record["pose"], record["wind"]
        gas = f"count {record['level']:5.0f}  C {record['concentration']:4.1f}"
        say(f"{record['time']:6.1f} s  at ({x:5.2f}, {y:5.2f})  {gas}  wind ({wind_x:5.2f}, {wind_y:5.2f})")


@contextlib.contextmanager
def catching_signals() -> Iterator[Callable[[], str]]:
    """Gives a function that names the signal received, if any. The loop then ends in order, within a cycle."""
    caught: list[str] = []

    def note(number: int, _: object) -> None:
        caught.append(signal.Signals(number).name)
        if len(caught) > 2:
            raise KeyboardInterrupt  # the loop is stuck, and the operator insists

    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield lambda: caught[0] if caught else ""
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_plume(
    config: Config,
    clock: Clock,
    open_port: Callable[[str, int], Port] = SerialPort,
    stop_reason: Callable[[], str] = lambda: "",
    watch: Callable[[Record], None] = lambda record: None,
) -> tuple[Outcome, RunLog]:
    """One mission. However it ends, the motors are stopped first and the log says why."""
    model = load_model(Path(config.mission.model))
    log = RunLog(Path(config.log.folder), {"config": asdict(config), "model": model_files(model)}, watch)
    try:
        with contextlib.closing(Robot(config, open_port)) as robot:
            outcome = run_mission(robot, find_source(config, model, log), config.mission, clock, log, stop_reason)
    except RobotFault as fault:
        outcome = Outcome(Status.FAULT, str(fault))
    except KeyboardInterrupt:
        outcome = Outcome(Status.STOPPED, "Stopped by SIGINT")
    except Exception:
        outcome = Outcome(Status.FAULT, f"an error in the program:\n{traceback.format_exc()}")
    log.write("end", **outcome._asdict() | {"status": outcome.status.name.lower()})
    log.close()
    return outcome, log


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="run_plume.py",
        description="Search for a gas or smoke source, and say where it is. The robot will move.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--config", type=Path, default=Path("robot.toml"), help="default: robot.toml")
    parser.add_argument("--model", help="a model folder or shipped name, in place of the configuration's")
    parser.add_argument("--quiet", action="store_true", help="print only the result")
    options = parser.parse_args(arguments)
    try:
        if not options.config.exists():
            raise InputError(NO_CONFIG.format(path=options.config))
        config = load_config(options.config, options.model)
        with catching_signals() as stop_reason:
            watch = (lambda record: None) if options.quiet else narrate
            outcome, log = run_plume(config, open_clock(config), SerialPort, stop_reason, watch)
    except (InputError, RobotFault) as error:
        say(f"Error: {error}", error=True)
        return Status.BAD_INPUT if isinstance(error, InputError) else Status.FAULT
    fault = outcome.status == Status.FAULT
    say(f"Fault: {outcome.message}" if fault else outcome.message, error=fault)
    say(f"Log: {log.path}" + (f" (incomplete: {log.problem})" if log.problem else ""))
    return outcome.status
