"""What the launchers share: options, messages and signals."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_device.control.log_writer import Record, RunLog
from plumepilot_device.outcome import Outcome, RobotFault, Status
from plumepilot_device.release import flashed, refuse_within


def say(text: str, error: bool = False) -> None:
    with contextlib.suppress(OSError):  # the terminal may have gone, as it has after SIGHUP
        print(text, file=sys.stderr if error else sys.stdout, flush=True)


def _gate_words(record: Record) -> str:
    if record["hold"]:
        return f"holding: {record['hold']}"
    return "an obstacle is in the way" if record["blocked"] else "armed"


def narrate(record: Record) -> None:
    """Prints those of a run's records that a person wants to follow."""
    if record["kind"] == "note":
        say(record["text"])
    elif record["kind"] == "gate":
        say(f"{record['time']:6.1f} s  {_gate_words(record)}")
    elif record["kind"] == "progress":
        x, y, _ = record["pose"]
        say(f"{record['time']:6.1f} s  at ({x:5.2f}, {y:5.2f})  {record['area']:.1f} m2 of floor mapped")
    elif record["kind"] == "decision":
        x, y, _ = record["pose"]
        wind_x, wind_y = record["wind"]
        gas = f"count {record['level']:5.0f}  C {record['concentration']:4.1f}"
        wind = f"wind ({wind_x:5.2f}, {wind_y:5.2f})  {record.get('doing', '')}".rstrip()
        say(f"{record['time']:6.1f} s  at ({x:5.2f}, {y:5.2f})  {gas}  {wind}")


def tell_end(outcome: Outcome, log: RunLog) -> Status:
    heading = {Status.FAULT: "Fault: ", Status.BAD_INPUT: "Error: "}.get(outcome.status, "")
    say(heading + outcome.message, error=bool(heading))
    if log.map_words:
        say(log.map_words)
    remark = f" (incomplete: {log.problem})" if log.problem else ""
    say(f"Log: {log.path}{remark}")
    return outcome.status


@contextlib.contextmanager
def catching_signals() -> Iterator[Callable[[], str]]:
    """Gives a function that names the signal received, if any. The loop then ends in order, within a cycle."""
    caught: list[str] = []

    def note(number: int, _: object) -> None:
        caught.append(signal.Signals(number).name)
        if len(caught) > 2:
            raise KeyboardInterrupt  # the loop is stuck, and the operator insists

    numbers = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield lambda: caught[0] if caught else ""
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Once(argparse.Action):
    """Stores an option's value, and refuses a second, which would silently replace the first."""

    given = False

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if self.given:
            parser.error(f"{flag} is given twice, and takes one value")
        self.given = True
        setattr(options, self.dest, value)


def launcher_parser(example: str, description: str, epilog: str = "") -> argparse.ArgumentParser:
    folder = "current/" if flashed() else ""
    parser = argparse.ArgumentParser(
        description=description,
        epilog=f"example:\n  python3 {folder}{example} --config robot.toml\n\n{epilog}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.register("action", None, _Once)
    parser.add_argument("--config", type=Path, default=Path("robot.toml"), help="default: robot.toml")
    return parser


def launch(work: Callable[..., int], parser: argparse.ArgumentParser) -> int:
    """Calls `work` with the options. Gives the exit status."""
    options = vars(parser.parse_args())
    try:
        refuse_within(options["config"])
        return work(**options)
    except KeyboardInterrupt:
        return Status.STOPPED
    except (InputError, RobotFault, OSError) as error:
        say(f"Error: {error}", error=True)
        return Status.BAD_INPUT if isinstance(error, InputError) else Status.FAULT
