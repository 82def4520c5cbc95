"""Scenario files. Where a setting is [low, high], each trial draws its own value. See docs/scenarios.md."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.settings import Span, build, number, read_toml, span

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "scenarios"
MAX_PUFFS = 20_000  # alive at once
MAX_RECORD = 20_000_000  # puffs times frames in one trial; 320 MB


@dataclass(frozen=True)
class Area:
    x: Span = span()
    y: Span = span()
    boundary: Literal["stop", "end"] = "stop"  # whether it stops the move or ends the trial


@dataclass(frozen=True)
class Source:
    x: Span = span()
    y: Span = span()
    present: float = number(1.0, 0, 1)  # share of the trials that have one


@dataclass(frozen=True)
class Start:
    x: Span = span()
    y: Span = span()
    away: float = number(0.0, 0)  # least distance from the source


@dataclass(frozen=True)
class Wind:
    model: Literal["waves", "farrell", "circulating"] = "waves"
    speed: Span = span(1.0, 0, 30)
    direction: Span = span(0.0, -360, 360)  # degrees, towards
    gusts: Span = span(0.2, 0, 2)  # standard deviation of each component, as a share of the speed
    period: Span = span(31.4, 2, 1e4, log=True)
    wavelength: Span = span(100.0, 0.5, 1e5, log=True)
    shift: Span = span(0.0, 0, 180)  # degrees, to either side
    shift_time: Span = span(0.0, 0)
    shift_chance: float = number(1.0, 0, 1)


@dataclass(frozen=True)
class Puffs:
    rate: Span = span(10.0, 0.01, 1000, log=True)
    radius: Span = span(0.001**0.5, 1e-3, 10, log=True)
    growth: Span = span(0.001, 0, 10, log=True)  # of radius squared, each second
    diffusivity: Span = span(0.02, 0, 10, log=True)
    amount: Span = span(8.3e8, 1e-6, 1e20, log=True)
    level: Span = span(0.0, 0, 1e12, log=True)  # mean concentration 1 m downwind; if given, it sets the amount
    lifetime: float = number(45.0, 1, 600)
    walls: bool = False  # whether the area's edges hold the puffs in
    time_step: float = number(0.5, 0.01, 1)
    loop: float = number(1e6, 10)  # seconds after which the air repeats; a short loop saves time in training


@dataclass(frozen=True)
class Recording:
    file: str = ""  # a gridded plume, which takes the place of wind and puffs


@dataclass(frozen=True)
class Gas:
    sensor: Literal["ideal", "pms7003", "mox"] = "ideal"
    gain: Span = span(1.0, 0.01, 100)  # factor on C
    false_hits: Span = span(0.0, 0, 1, log=True)
    threshold: Span = span(0.0, 0, 1e12, log=True)  # an ideal sensor reads C = ln(1 + c - threshold)
    noise: Span = span(0.0, 0, 1)  # as a share of the reading
    rise: Span = span(3.5, 0.01, 300)  # time constants
    decay: Span = span(3.5, 0.01, 300)
    repeat: float = number(2.3, 0.01, 60)  # seconds between new values
    background: Span = span(1888.0, 1, 60_000, log=True)
    haze: Span = span(0.0, 0, 10)  # what it builds up to, as a share of puffs.level


@dataclass(frozen=True)
class Anemometer:
    noise: Span = span(0.0, 0, 10)
    calm: float = number(0.0, 0, 10)  # slower air reads as none


@dataclass(frozen=True)
class Robot:
    max_step: Span = span(1.0, 1e-3, 100, log=True)
    dwell: float = number(1.0, 0.1, 600)  # seconds spent on each reading
    speed: float = number(1e6, 1e-3)
    turn_rate: float = number(1e6, 1e-2)
    clearance: float = number(0.0, 0)  # kept from the area's edges
    distance_error: float = number(0.0, 0, 0.5)
    turn_error: float = number(0.0, 0, 0.5)


@dataclass(frozen=True)
class Goal:
    by: Literal["path", "declaration"] = "path"
    radius: float = number(0.5, 1e-3)  # for the path
    tolerance: float = number(1.0, 1e-3)  # for a declaration
    steps: int = number(120, 1, 5000)
    seconds: float = number(120.0, 1, 7200)


@dataclass(frozen=True)
class Scenario:
    area: Area
    source: Source
    start: Start
    wind: Wind
    puffs: Puffs
    recording: Recording
    gas: Gas
    anemometer: Anemometer
    robot: Robot
    goal: Goal
    name: str = ""
    about: str = ""
    frame: float = number(1.0, 0.05, 10)  # seconds between recorded states of the air

    @property
    def frames(self) -> int:
        return round(min(self.goal.seconds, self.puffs.loop) / self.frame) + 1

    @property
    def slots(self) -> int:
        """Room for the puffs alive at once: their mean number and two standard deviations."""
        mean = self.puffs.rate.high * self.puffs.lifetime
        return 16 * (int(mean + 2 * mean**0.5) // 16 + 1)

    @property
    def reachable(self) -> tuple[float, float, float, float]:
        gap, area = self.robot.clearance, self.area
        return area.x.low + gap, area.x.high - gap, area.y.low + gap, area.y.high - gap


def scenario_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(name: str | Path) -> Scenario:
    path = _find(str(name), Path())
    scenario = replace(build(Scenario, _read(path, ()), path), name=path.stem)
    _check(scenario, path)
    return scenario


def _find(name: str, base: Path) -> Path:
    if name in scenario_names():
        return SHIPPED / f"{name}.toml"
    if not (base / name).is_file():
        raise InputError(f"{name!r} is no scenario file and no shipped scenario; {suggest(name, scenario_names())}")
    return base / name


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path}: 'base' leads back to this file")
    table = read_toml(path, FORMAT)
    recording = table.get("recording")
    if isinstance(recording, dict) and isinstance(recording.get("file"), str) and recording["file"]:
        recording["file"] = str(path.parent / recording["file"])
    if "base" not in table:
        return table
    merged = _read(_find(str(table.pop("base")), path.parent), (*children, path.resolve())) | {"about": ""}
    for name, value in table.items():
        both = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = merged[name] | value if both else value
    return merged


def _check(scenario: Scenario, path: Path) -> None:
    x0, x1, y0, y1 = scenario.reachable
    start, puffs = scenario.start, scenario.puffs
    if x0 >= x1 or y0 >= y1:
        raise InputError(f"{path}: 'area.x' and 'area.y' must be [low, high], with room for 'robot.clearance'")
    slack = 1e-9
    if start.x.low < x0 - slack or start.x.high > x1 + slack or start.y.low < y0 - slack or start.y.high > y1 + slack:
        raise InputError(f"{path}: 'start' must lie in the area, 'robot.clearance' or more from its edges")
    if scenario.gas.haze.high and not puffs.level.low:
        raise InputError(f"{path}: 'gas.haze' is a share of 'puffs.level', so that must be given")
    if scenario.recording.file:
        return
    if scenario.slots > MAX_PUFFS or scenario.slots * scenario.frames > MAX_RECORD:
        raise InputError(
            f"{path}: 'puffs.rate' times 'puffs.lifetime' is limited to {MAX_PUFFS:,}, "
            f"and that times 'goal.seconds' / 'frame' to {MAX_RECORD:,}"
        )
    if puffs.level.low and 0 < scenario.wind.speed.low * puffs.lifetime < 1:
        raise InputError(f"{path}: 'puffs.level' is measured 1 m downwind, but 'puffs.lifetime' ends before that")
    if scenario.wind.model == "farrell" and scenario.wind.speed.high > 3:
        raise InputError(f"{path}: the 'farrell' wind is stable up to 3 m/s; use 'waves' for more")
