"""robot.toml. The commented example in device/robots/ describes each setting."""

from dataclasses import dataclass, replace
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_core.model import find_model
from plumepilot_core.settings import Span, build, number, read_toml, span

FORMAT = 1


@dataclass(frozen=True)
class MissionSettings:
    model: str = "plume"
    seed: int = number(0, 0, 2**32)
    max_step: float = number(0.2, 0.05, 5)
    speed: float = number(0.079, 0.02, 2)
    turn_rate: float = number(1.5, 0.1, 6)
    dwell: float = number(1.5, 0.1, 120)
    stand_off: float = number(0.3, 0, 10)
    time_limit: float = number(900.0, 1, 86_400)
    distance_limit: float = number(75.0, 0.1, 100_000)


@dataclass(frozen=True)
class AreaSettings:
    """Where the robot's centre may go."""

    x: Span = span(None, -1000, 1000)
    y: Span = span(None, -1000, 1000)

    @property
    def box(self) -> tuple[float, ...]:
        return (*self.x, *self.y)


@dataclass(frozen=True)
class StartSettings:
    x: float = number(0.0)
    y: float = number(0.0)
    heading: float = number(0.0, -360, 360)  # degrees


@dataclass(frozen=True)
class WindSettings:
    port: str
    baud: int = number(9600, 2400, 38_400)
    rate: float = number(1.0, 0.25, 4)
    angle: float = number(0.0, -360, 360)  # degrees
    x: float = number(0.0, -2, 2)
    y: float = number(0.0, -2, 2)


@dataclass(frozen=True)
class GasSettings:
    port: str
    baseline: float = number(low=0, high=65_534)
    follow_haze: bool = True
    lag: float = number(3.5, 0.01, 120)


@dataclass(frozen=True)
class DriveSettings:
    port: str
    wheel_radius: float = number(0.033, 0.005, 0.5)
    track: float = number(0.16, 0.03, 2)


@dataclass(frozen=True)
class SafetySettings:
    max_speed: float = number(0.2, 0.02, 2)
    max_turn_rate: float = number(2.0, 0.1, 6)
    patience: float = number(10.0, 0, 600)


@dataclass(frozen=True)
class LogSettings:
    folder: str = "logs"


@dataclass(frozen=True)
class EmulatorSettings:
    clock: str = ""  # address of the emulator's clock, for runs faster than real time


@dataclass(frozen=True)
class Config:
    mission: MissionSettings
    area: AreaSettings
    start: StartSettings
    wind: WindSettings
    gas: GasSettings
    drive: DriveSettings
    safety: SafetySettings
    log: LogSettings
    emulator: EmulatorSettings

    @property
    def ports(self) -> dict[str, str]:
        return {"wind.port": self.wind.port, "gas.port": self.gas.port, "drive.port": self.drive.port}


def load_config(path: Path, model: str | None = None) -> Config:
    """Paths in the file are relative to its folder. `model` takes the place of 'mission.model'."""
    config = build(Config, read_toml(path, FORMAT), path)
    _check(config, path)
    folder = find_model(model) if model else find_model(config.mission.model, path.parent)
    return replace(
        config,
        mission=replace(config.mission, model=str(folder.resolve())),
        log=LogSettings(str(path.parent / Path(config.log.folder).expanduser())),
    )


def _check(config: Config, path: Path) -> None:
    (x0, x1, y0, y1), start, mission = config.area.box, config.start, config.mission
    if min(x1 - x0, y1 - y0) < mission.max_step:
        raise InputError(f"{path}: 'area.x' and 'area.y' must each be [low, high], at least 'mission.max_step' apart")
    if not (x0 <= start.x <= x1 and y0 <= start.y <= y1):
        raise InputError(f"{path}: 'start' is at ({start.x}, {start.y}), outside the work rectangle in 'area'")
    if mission.speed > config.safety.max_speed:
        raise InputError(f"{path}: 'mission.speed' is above 'safety.max_speed'")
    if mission.turn_rate > config.safety.max_turn_rate:
        raise InputError(f"{path}: 'mission.turn_rate' is above 'safety.max_turn_rate'")
    users: dict[Path, str] = {}
    for name, port in config.ports.items():
        if (other := users.setdefault(Path(port).resolve(), name)) != name:
            raise InputError(f"{path}: {other!r} and {name!r} are the same port, {port}")
