"""Recordings in CSV, as loggers and spreadsheets write them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.tables import Column, Row, read_table

MAX_BYTES = 50_000_000  # over a week at one row a second
COUNT = Column("count_0_3", r"(.*\D)?0[._,]?3(\D.*)?")
LEVEL = Column("level", r"level|counts?|gas")
TIME = Column("time", r".*(time|date|zeit).*|(t|s|sec|secs|seconds|ms|millis|elapsed)([_(\[].*)?")
CLOCK = re.compile(r"(?<![\d:+])(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap])?", re.IGNORECASE)
DAY = 86_400


def _one(path: Path, column: Column, header: list[str]) -> str | None:
    names = column.among(header)
    if len(names) > 1:
        raise InputError(f"{path}: both {names[0]!r} and {names[1]!r} could be {column.example}; remove or rename one")
    return next(iter(names), None)


def _time_of_day(row: Row, name: str) -> float:
    """Only the clock is read, so the date may be spelt in any way."""
    if found := re.fullmatch(r"(\d\d?):(\d\d[.,]\d+)", row.text(name)):  # minutes and seconds, as Excel shows them
        return 60 * int(found[1]) + float(found[2].replace(",", "."))
    if not (found := CLOCK.search(row.text(name))):
        raise InputError(
            f"{row.place}: {name!r} is {row.text(name)!r}, which is neither seconds nor a time such as 14:05:09"
        )
    hours = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return 3600 * hours + 60 * int(found[2]) + float((found[3] or "0").replace(",", "."))


def _times(path: Path, header: list[str], rows: Sequence[Row]) -> np.ndarray:
    """Seconds, from numbers or clock times. With no such column, rows are a second apart, like a PMS7003's frames."""
    names = TIME.among(header)
    if not names:
        return np.arange(len(rows), dtype=float)
    name = min(names, key=lambda name: (":" not in rows[0].text(name), "date" in name))
    if CLOCK.search(rows[0].text(name)):
        times = np.array([_time_of_day(row, name) for row in rows])
        if not (times % 60).any() and len(set(times)) < len(times):
            raise InputError(f"{path}: {name!r} has no seconds; show them in the spreadsheet, or remove the column")
        return np.unwrap(times, period=DAY if times.max() >= 3600 else 3600)
    times = np.array([row.number(name) for row in rows])
    # No sensor here is as slow as one row in 100 s, so such steps are milliseconds.
    milliseconds = re.search(r"(^|[^a-z])(ms|milli\w*)($|[^a-z])", name) or np.ptp(times) > 100 * len(times)
    return times / 1000 if milliseconds else times


def _filled(path: Path, rows: Sequence[Row], name: str) -> list[Row]:
    if not (filled := [row for row in rows if row.text(name).lower() not in ("", "nan", "na", "n/a")]):
        raise InputError(f"{path}: has no value under {name!r}")
    return filled


def read_counts(path: Path) -> tuple[np.ndarray, np.ndarray, bool]:
    """Times in order, counts, and whether they are a dust sensor's."""
    header, rows = read_table(path, [Column(COUNT.example, f"{COUNT.pattern}|{LEVEL.pattern}")], MAX_BYTES)
    name = _one(path, COUNT, header) or _one(path, LEVEL, header) or ""
    rows = _filled(path, rows, name)
    counts, times = np.array([row.number(name, 0, 65_535) for row in rows]), _times(path, header, rows)
    grouped = COUNT.among([name]) and all(re.fullmatch(r"\d{1,2}[.,]\d{3}|\d{3}", row.text(name)) for row in rows)
    if (grouped or np.median(counts) < 66) and (counts % 1).any():
        example = rows[np.argmax(counts % 1)].text(name)
        raise InputError(
            f"{path}: {name!r} has values such as {example}; it must be raw counts, with no thousands separator"
        )
    if len(times) > 20 and not 0.004 < (step := np.ptp(times) / len(times)) < 30:
        cure = "give seconds, or clock times with hours and seconds, such as 14:05:09"
        raise InputError(f"{path}: by its time column the rows are {step:.2g} s apart; {cure}")
    order = np.argsort(times, kind="stable")
    return times[order], counts[order], bool(COUNT.among([name]))


def read_wind(path: Path) -> list[dict[str, object]]:
    """As a live calibration's samples: the wind as `decode` gives it, and the robot's heading in degrees or speed."""
    header, rows = read_table(path, ["wind_x", "wind_y"], MAX_BYTES)
    if not {"heading", "speed"} & set(header):
        raise InputError(f"{path}: needs a column 'heading', in degrees, or 'speed', in m/s")
    rows = _filled(path, rows, "wind_x")

    def column(name: str) -> np.ndarray:
        return np.array([row.number(name, -1e6, 1e6) if name in header else 0.0 for row in rows])

    headings = column("heading")
    if 0 < np.ptp(headings) < 20 and not column("speed").any():
        raise InputError(
            f"{path}: 'heading' spans only {np.ptp(headings):.1f}; it must be in degrees, over a whole turn"
        )
    columns = np.unwrap(np.radians(headings - headings[0])), column("speed"), column("wind_x"), column("wind_y")
    return [
        {"turned": turned, "velocity": [speed, 0], "air": air} for turned, speed, *air in np.transpose(columns).tolist()
    ]
