"""One calibration, from consent to the saved file. A live one is recorded first, and fitted from its log."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_calibration import baseline, sheets, wheel_fit, wheels, wind
from plumepilot_calibration.person import Person, agrees
from plumepilot_calibration.result import Result
from plumepilot_core.errors import InputError
from plumepilot_core.files.outputs import Outputs
from plumepilot_core.files.toml_settings import read_toml
from plumepilot_device.cli.missions import operating
from plumepilot_device.config.calibration import calibrated, calibration_path, part_files, read_calibration
from plumepilot_device.config.load import load_config
from plumepilot_device.config.schema import FORMAT, Config
from plumepilot_device.control.session import Setup, run_session
from plumepilot_device.outcome import RobotFault, Status
from plumepilot_device.run_log import Run, is_run_log, read_log

PROCEDURES: dict[str, Any] = {"baseline": baseline, "wind": wind, "wheels": wheels}
COMPASS = " Headings must run counter-clockwise: those of a compass would make any sensor seem mirrored."
UNNAMED = sheets.Named()
Draw = Callable[[Result], bytes]  # a PNG picture


class Calibrated(NamedTuple):
    result: Result
    file: Path
    recording: Path
    plot: Path | None


def record(part: str, config: Config, setup: Setup, person: Person, before: dict[str, Any] | None = None) -> Path:
    """`config` has been through the procedure's `prepare`, and `before` says how things stood. Gives the log."""

    def watch(entry: dict[str, Any]) -> None:
        if entry["kind"] == "gate" and entry["hold"].endswith("gas sensor"):
            person.tell("Waiting for the gas sensor, which may need 30 s to warm up.")

    header = {"mission": f"calibrate {part}", **(before or {})}
    outcome, log = run_session(
        config, setup._replace(watch=watch), header, lambda log: PROCEDURES[part].record(config, log, person)
    )
    if outcome.status != Status.FOUND or log.problem:
        raise RobotFault(f"{log.problem or outcome.message}. Nothing was changed")
    return log.path


def _as_log(recording: Path) -> Run | None:
    return read_log(recording) if is_run_log(recording) else None


def fit(part: str, recording: Path, config: Config | None, named: sheets.Named = UNNAMED) -> Result:
    run = _as_log(recording)
    if (run and run.header.get("mission") != f"calibrate {part}") or (part == "wheels" and not run):
        raise InputError(f"{recording} is not the log of a `calibrate {part}`")
    mirrored = bool(config and config.wind and config.wind.mirrored)
    try:
        if run and part == "wheels":
            return wheel_fit.fit(run.config, run.samples)
        if run and part == "wind":
            return wind.fit(run.samples, bool(run.header.get("mirrored", mirrored)))
        if part == "wind":
            result = wind.fit(sheets.read_wind(recording), mirrored)
            return result._replace(words=result.words + COMPASS * result.settings["wind.mirrored"])
        if not run:
            times, counts, dust, how = sheets.read_counts(recording, named)
            result = baseline.fit(times, counts, dust or bool(config and config.gas and config.gas.sensor == "pms7003"))
            return result._replace(words=f"{result.words}\n{how}")
        times, counts = np.array([(sample["time"], sample["level"]) for sample in run.samples], float).T
        return baseline.fit(times, counts, bool(run.config.gas and run.config.gas.sensor == "pms7003"))
    except (KeyError, TypeError, ValueError, IndexError) as error:
        if isinstance(error, InputError) or not run:
            raise
        raise InputError(f"{recording}: its samples are damaged or missing") from error


def calibrate(
    part: str,
    path: Path,
    person: Person,
    recording: Path | None = None,
    consent: bool = False,
    named: sheets.Named = UNNAMED,
    draw: Draw | None = None,
) -> Calibrated:
    """`path` is the robot.toml, which a recording can do without, unless another name was given."""
    if any(named) and (part != "baseline" or not recording or is_run_log(recording)):
        raise InputError("--column and --time-column are for `baseline --from` a CSV file")
    config = load_config(path) if path.exists() or not recording or path.name != "robot.toml" else None
    table = read_toml(path, FORMAT) if config else None
    file = calibration_path(path, table or {})
    read_calibration(file)  # a damaged one is better known before the work than after
    if config and not recording:
        if config.remote and part != "baseline":
            raise InputError(f"`calibrate {part}` needs the robot's raw readings, so run it on the robot")
        prepared = PROCEDURES[part].prepare(config)
        person.tell(PROCEDURES[part].INSTRUCTIONS)
        if (
            part != "baseline"
            and not consent
            and not agrees(person, "The robot will move, and Ctrl-C stops it. Go on?")
        ):
            raise InputError("not confirmed, so nothing moved")
        with operating(path, prepared, watch_wheels=part != "wheels") as setup:
            before = {"written": table, "mirrored": bool(config.wind and config.wind.mirrored)}
            recording = record(part, prepared, setup, person, before)
        person.tell(f"Recorded in {recording}")
    assert recording
    result = fit(part, recording, config, named)
    # A log knows when it was made, and what robot.toml said then. What was edited since must still win.
    header = run.header if (run := _as_log(recording)) else {}
    written = header["written"] if isinstance(header.get("written"), dict) else table
    stored = part_files(file, part, result.settings, result.quality, written, header.get("started", ""))
    outputs = Outputs("calibrate")
    plots = {outputs.free_name(file.with_suffix(f".{part}.png")): draw(result)} if draw else {}
    outputs.write(plots, marked=stored)
    for note in calibrated(table, {part: read_calibration(file)[part]})[1] if table else ():
        result = result._replace(words=f"{result.words}\nBut {note}.")
    return Calibrated(result, file, recording, next(iter(plots), None))
