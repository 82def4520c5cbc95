"""The `plumepilot` command. Each command imports what it needs when it runs, which keeps --help quick."""

import gc
import sys

import typer

from plumepilot_core.errors import InputError
from plumepilot_device.faults import RobotFault
from plumepilot_host.cli import (
    deploying,
    evaluating,
    logs,
    mapping,
    pomdps,
    reading,
    robot,
    setting_up,
    studio,
    training,
)
from plumepilot_host.cli.console import say

app = typer.Typer(
    help="Train small, readable controllers that lead a robot to a gas or smoke source, and round a room to map it.",
    epilog="Example: plumepilot demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(robot.app)
app.add_typer(training.app, name="train")
app.add_typer(evaluating.app)
app.add_typer(reading.app)
app.add_typer(pomdps.app, name="pomdp")
app.add_typer(deploying.app)
app.add_typer(setting_up.app)
app.add_typer(logs.app)
app.add_typer(mapping.app)
app.add_typer(studio.app)


def main() -> None:
    gc.set_threshold(20_000)  # importing JAX and tracing make many objects and little garbage
    try:
        app()
    except (InputError, RobotFault, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or they are all looked through once more at the exit
