"""plumepilot report, replay and decode."""

import csv
import math
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plumepilot_core.errors import InputError
from plumepilot_host.cli.console import Force, Json, finish, log_name, print_table, say, stage

app = typer.Typer()
SHOWN = 20  # rows of a replay's table


def _point(text: str) -> tuple[float, float]:
    number = r"\s*([+-]?(?:\d{1,6}\.?\d*|\.\d+))\s*"
    if not (match := re.fullmatch(rf"\(?{number}[, ;]{number}\)?", text)):
        raise InputError(f"--source must be X,Y in metres with decimal points, such as 0.9,2.1, not {text!r}")
    return float(match[1]), float(match[2])


@app.command(epilog="Example: plumepilot report logs/*.jsonl --source 0.9,2.1")
def report(
    logs: Annotated[list[Path], Argument(help="Run logs, or folders of them.", metavar="LOG...")],
    source: Annotated[
        str | None, Option(help="X,Y of the true source, for the paper's metrics and a CSV file.")
    ] = None,
    radius: Annotated[float, Option(min=0.01, max=100, help="A run arrives within this distance of the source.")] = 0.5,
    track: Annotated[
        list[Path] | None, Option(help="A camera's path, from `track`, to take the metrics from. One for each log.")
    ] = None,
    out: Annotated[Path | None, Option(help="The HTML file. Default: beside the first log.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Draw a run, or compare several, in one HTML file."""
    from plumepilot_core.files.outputs import Outputs
    from plumepilot_device.run_log import read_log
    from plumepilot_host.analysis import run_metrics
    from plumepilot_host.recordings.track import align, read_track
    from plumepilot_host.report.runs import report_page, run_table, summary_words

    place = None if source is None else _point(source)
    found = [sorted([*log.glob("*.jsonl"), *log.glob("*.jsonl.gz")]) if log.is_dir() else [log] for log in logs]
    if [] in found:
        raise InputError(f"{logs[found.index([])]} has no run log")
    paths = list({path.resolve(): path for some in found for path in some}.values())
    if out and (out.suffix.lower() not in (".html", ".htm") or out.resolve() in map(Path.resolve, paths)):
        raise InputError(f"--out must name an .html file that is not a log, not {out}")
    outputs = Outputs("report", force)
    out = outputs.choose(out, paths[0].with_name(f"{log_name(paths[0]) if len(paths) == 1 else 'runs'}.html"))
    if track and len(track) != len(paths):
        raise InputError(f"there are {len(paths)} logs and {len(track)} of --track; give one for each, in their order")
    with stage(f"Reading {len(paths)} log{'s' * (len(paths) > 1)}", len(paths) + 1) as advance:
        read, tracks = [], []
        for number, path in enumerate(paths, 1):
            run = read_log(path) if len(paths) == 1 or path.stat().st_size else None  # a full disk leaves an empty one
            if run and (run.decisions or (run.explored and not place) or len(paths) == 1):
                read.append(run)
                tracks.append(align(read_track(track[number - 1]), run, track[number - 1]) if track else None)
            else:
                say(f"Left out {path}, in which no search began")
            advance(number)
        if not read:
            raise InputError("none of the logs is a search; give one of them alone to draw it")
        rows = [run_metrics.measure(run, place, radius, filmed) for run, filmed in zip(read, tracks, strict=True)]
        summary = run_metrics.summarise(rows) if place else {}
        words = summary_words(rows, summary, radius) if place else ""
        text, where = report_page(read, tracks, rows, words, place, radius)
    files, contents = {"report": str(out)}, {out: text}
    if place or len(rows) > 1:
        table = outputs.free_name(out.with_suffix(".csv"))
        files["csv"] = str(table)
        contents[table] = run_metrics.tidy_csv(rows)
    outputs.write(contents)
    if not as_json:
        print_table(words, *run_table(rows, brief=True))
    finish(
        as_json,
        {**files, **summary, "runs": rows, "source_words": where or None},
        f"{where}\nWrote {' and '.join(files.values())}".strip(),
    )


@app.command(epilog="Example: plumepilot replay logs/run-20270102-120000.jsonl --model surge-cast")
def replay(
    log: Annotated[Path, Argument(help="A run log.")],
    model: Annotated[str | None, Option(help="Show what this model would have done at the same places.")] = None,
    as_json: Json = False,
) -> None:
    """Make a log's decisions again. The exit status is 1 if its own model now decides otherwise."""
    from plumepilot_core.catalogue import load_any
    from plumepilot_device.missions.replay import TOLERANCE, replay_exploring
    from plumepilot_device.missions.replay import replay as replay_search
    from plumepilot_device.run_log import read_log

    run, other, steps = read_log(log), None if model is None else load_any(model), list[Any]()
    play, count = (replay_exploring, len(run.scans)) if run.explored else (replay_search, len(run.decisions))
    with stage(f"Replaying {count} decisions", count) as advance:
        for step in play(run, other):
            steps.append(step)
            advance(len(steps))
    differing, largest = [step for step in steps if step.difference > TOLERANCE], max(step.difference for step in steps)
    words = f"{len(differing)} of {len(steps)} decisions differ."
    if not differing:
        words = f"All {len(steps)} decisions are the same, " + (f"within {largest:.0e}." if largest else "exactly.")
    if not run.explored:
        words += _search_words(steps, bool(differing))
    if differing and not as_json:
        parts = ("speed, m/s", "turn, rad/s") if run.explored else ("heading, degrees", "length, m")
        header = ["Time, s", *(f"{whose} {part}" for part in parts for whose in ("Logged", "Replayed"))]
        rows = [
            [
                f"{s.time:.1f}",
                *(cell for pair in zip(_cells(s.logged), _cells(s.replayed), strict=True) for cell in pair),
            ]
            for s in differing[:SHOWN]
        ]
        print_table("The first that differ. --json gives all.", header, rows)
    fields = (lambda command: command._asdict()) if run.explored else vars
    decisions = [{"time": s.time, "logged": fields(s.logged), "replayed": fields(s.replayed)} for s in steps]
    result = {
        "same": not differing,
        "differing": len(differing),
        "largest_difference": largest if largest < math.inf else None,
    }
    finish(as_json, result | {"decisions": decisions}, words)
    raise typer.Exit(int(bool(differing) and other is None))


def _cells(move: Any) -> list[str]:
    if isinstance(move, tuple):
        return [f"{value:.3f}" for value in move]
    return [f"{math.degrees(math.remainder(move.heading, math.tau)):.0f}", f"{move.length:.2f}"]


def _search_words(steps: list[Any], differ: bool) -> str:
    turn = math.degrees(sum(abs(step.turn) for step in steps) / len(steps))
    words = f" The headings are {turn:.0f} degrees apart on average." * differ
    if declared := next((step for step in steps if step.replayed.source), None):
        x, y = declared.replayed.source
        words += f" The source is declared at ({x:.2f}, {y:.2f}) m, after {declared.time:.0f} s."
    return words


@app.command(epilog="Example: plumepilot decode pms7003 capture.bin > dust.csv")
def decode(
    device: Annotated[str, Argument(help="pms7003, windsonic or rplidar.")],
    file: Annotated[Path, Argument(help="The raw bytes of its serial line.")],
    as_json: Json = False,
) -> None:
    """Decode a raw capture with the robot's own decoders, and print it as CSV in SI units."""
    from plumepilot_device.protocols.capture import decode_capture

    columns = decode_capture(device, file)
    rows = zip(*columns.values(), strict=True)
    if as_json:
        finish(True, {"readings": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        table = csv.writer(sys.stdout, lineterminator="\n")
        table.writerow(columns)
        table.writerows(rows)
