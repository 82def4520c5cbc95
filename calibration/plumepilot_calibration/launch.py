"""The command line of calibrate.py."""

from pathlib import Path

from plumepilot_calibration.calibrate import PROCEDURES, calibrate
from plumepilot_calibration.person import Terminal
from plumepilot_calibration.sheets import Named
from plumepilot_device.cli.console import launch, launcher_parser, say

EPILOG = "Do the wheels first. For a plot, copy the recording to a PC, and run `plumepilot calibrate PART --from FILE`."


def _run(part: str, config: Path, recording: Path | None, yes: bool, column: str, time_column: str) -> int:
    done = calibrate(part, config, Terminal(), recording, consent=yes, named=Named(counts=column, times=time_column))
    say(f"{done.result.words}\nSaved in {done.file}")
    return 0


def main() -> int:
    parser = launcher_parser("calibration/calibrate.py baseline", "Measure what robot.toml can only guess.", EPILOG)
    parser.add_argument("part", choices=list(PROCEDURES))
    parser.add_argument(
        "--from", dest="recording", type=Path, metavar="FILE", help="a recording, in place of the robot"
    )
    parser.add_argument("--column", default="", metavar="NAME", help="the CSV file's column of counts")
    parser.add_argument("--time-column", default="", metavar="NAME", help="the CSV file's column of times")
    parser.add_argument("--yes", action="store_true", help="let the robot move without asking")
    return launch(_run, parser)
