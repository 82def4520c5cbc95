"""plumepilot init, doctor and calibrate. The robot's launchers call the same functions."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from plumepilot_host.cli.console import Config, Force, Json, finish, say

app = typer.Typer()


@app.command(epilog="Example: plumepilot init --robot emir")
def init(
    robot: Annotated[str | None, Option(help="turtlebot3 or emir. Default: by the devices found.")] = None,
    port: Annotated[list[str] | None, Option(help="A serial port to try; repeat it. Default: all.")] = None,
    config: Config = Path("robot.toml"),
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a robot.toml, with the ports of the devices that are plugged into this machine."""
    from plumepilot_device.setup.init import init as write_config

    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = write_config(config, robot, port or (), force)
    finish(as_json, result)


@app.command(epilog="Example: plumepilot doctor --config robot.toml")
def doctor(config: Config = Path("robot.toml"), as_json: Json = False) -> None:
    """Show each device's rate and value, and the cure for each fault. The exit status is 1 if there is one."""
    from plumepilot_device.setup import doctor as checking

    say("Listening to the devices. No wheel will turn.")
    findings = checking.doctor(config)
    well = not any(finding.problem for finding in findings)
    result = {"ok": well, "findings": [finding._asdict() for finding in findings]}
    finish(as_json, result, checking.findings_text(findings))
    raise typer.Exit(0 if well else 1)


@app.command(epilog="Example: plumepilot calibrate baseline --from clean-air.csv")
def calibrate(
    part: Annotated[Literal["baseline", "wind", "wheels"], Argument(help="What to measure. Do the wheels first.")],
    recording: Annotated[Path | None, Option("--from", help="A CSV file or an earlier calibration's log.")] = None,
    column: Annotated[str, Option(help="The CSV file's column of counts. Default: one with a known name.")] = "",
    time_column: Annotated[str, Option(help="Its column of times. Default: one with a known name.")] = "",
    yes: Annotated[bool, Option("--yes", help="Let the robot move without asking.")] = False,
    config: Config = Path("robot.toml"),
    as_json: Json = False,
) -> None:
    """Measure what robot.toml can only guess, live or from a recording, and save it beside that file."""
    from plumepilot_calibration.calibrate import calibrate as measure
    from plumepilot_calibration.person import Terminal
    from plumepilot_calibration.result import Result
    from plumepilot_calibration.sheets import Named

    def draw(result: Result) -> bytes:
        from plumepilot_host.report import calibration  # late, so that the robot need not wait for them
        from plumepilot_host.report.look import style

        return style.render(calibration.figure(result), "png")

    done = measure(part, config, Terminal(), recording, yes, Named(column, time_column), draw)
    settings = done.result.settings
    files = {"file": str(done.file), "plot": str(done.plot), "recording": str(done.recording)}
    result = {"settings": settings, "quality": done.result.quality, **files}
    if part == "baseline":
        result["baseline"] = settings["gas.baseline"]
    finish(as_json, result, f"{done.result.words}\nSaved in {done.file}, and drawn in {done.plot}")
