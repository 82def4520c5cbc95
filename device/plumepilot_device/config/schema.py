"""The settings of robot.toml. The commented examples in device/robots/ describe each of them."""

from dataclasses import astuple, dataclass, replace
from typing import Literal

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.files.toml_settings import Span, choice, number, span
from plumepilot_device.drivers.kinds import GAS_SENSORS, SERIAL_DRIVES

FORMAT = 1
LIDARS = {
    "a1": (115_200, 5.5),
    "a2": (115_200, 10.0),
    "a2m7": (256_000, 10.0),
    "a2m12": (256_000, 10.0),
    "a3": (256_000, 10.0),
}  # baud, turns a second


@dataclass(frozen=True)
class MissionSettings:
    model: str | None = None  # by default the one that was flashed first, or plume
    seed: int = number(0, 0, 2**32)
    max_step: float = number(0.2, 0.05, 5)
    stride: float = number(0.4, 0.05, 5)  # the longest move while a robot with a lidar explores
    speed: float = number(0.079, 0.02, 2)
    turn_rate: float = number(1.5, 0.1, 6)
    dwell: float = number(1.5, 0.1, 120)
    stand_off: float = number(0.3, 0, 10)
    time_limit: float = number(900.0, 1, 86_400)
    distance_limit: float = number(75.0, 0.1, 100_000)


@dataclass(frozen=True)
class ExploreSettings:
    model: str | None = None  # by default the explorer that was flashed first, or explorer
    speed: float = number(0.185, 0.02, 2)
    turn_rate: float = number(1.5, 0.1, 6)
    time_limit: float = number(900.0, 1, 36_000)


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
    port: str = ""
    baud: int = number(9600, 2400, 38_400)
    rate: float = number(1.0, 0.25, 4)
    polled: bool = False
    node: str = "Q"
    mirrored: bool = False
    angle: float = number(0.0, -360, 360)  # degrees
    x: float = number(0.0, -2, 2)
    y: float = number(0.0, -2, 2)


@dataclass(frozen=True)
class GasSettings:
    sensor: str = choice("pms7003", GAS_SENSORS)
    baseline: float | None = number(None, 0, 65_534)
    clean: float | None = number(None, 0, 65_534)  # the mean count in clean air, from calibration
    follow_haze: bool = True
    lag: float = number(3.5, 0.01, 120)
    port: str = ""
    passive: bool = False
    bus: int = number(1, 0, 99)
    address: int = number(0x48, 0x48, 0x4B)
    channel: int = number(0, 0, 3)
    full_scale: float = number(4.096, 0.256, 6.144)
    supply: float = number(3.3, 2, 5.5)  # volts, of the ADS1115
    warm_up: float = number(30.0, 0, 3600)


@dataclass(frozen=True)
class LidarSettings:
    port: str = ""
    model: Literal["a1", "a2", "a2m7", "a2m12", "a3"] = "a2"
    express: bool = False
    rate: float | None = number(None, 2, 20)
    locate: bool = True  # whether its scans correct the odometry
    mirrored: bool = False
    angle: float = number(0.0, -360, 360)  # degrees
    x: float = number(0.0, -2, 2)
    y: float = number(0.0, -2, 2)


@dataclass(frozen=True)
class BatterySettings:
    bus: int = number(1, 0, 99)
    address: int = number(0x40, 0x40, 0x4F)
    shunt: float = number(0.1, 1e-4, 10)


@dataclass(frozen=True)
class GyroSettings:
    bus: int = number(1, 0, 99)
    address: int = number(0x68, 0x68, 0x69)
    upside_down: bool = False


@dataclass(frozen=True)
class DriveSettings:
    kind: str = choice("opencr", [*SERIAL_DRIVES, "gpio"])
    port: str = ""
    wheel_radius: float = number(0.033, 0.005, 0.5)
    track: float = number(0.16, 0.03, 2)
    top_speed: float = number(0.205, 0.02, 5)  # of a wheel; with an OpenCR, at most what the servos accept
    floor: float = number(0.3, 0, 0.9)
    floor_speed: float | None = number(None, 0, 5)
    pulses_per_turn: float | None = number(None, 1, 10_000)


@dataclass(frozen=True)
class WheelSettings:
    """Pins have their BCM numbers. Those up to 8 are pulled high at boot, which would run a motor."""

    pwm: int | None = number(None, 9, 27)
    direction: tuple[int, ...] = number((), 2, 27)
    reversed: bool = False
    floor: float | None = number(None, 0, 0.9)  # these three take the place of the drive's
    floor_speed: float | None = number(None, 0, 5)
    top_speed: float | None = number(None, 0.02, 5)
    encoder: tuple[int, ...] = number((), 2, 27)


@dataclass(frozen=True)
class GpioSettings:
    library: Literal["pigpio", "kernel", "rpi-gpio"] = "pigpio"
    frequency: int | None = number(None, 50, 500_000)
    button: int | None = number(None, 2, 27)
    pigpio_port: int = number(8888, 1, 65_535)
    pwm_chip: str = ""


@dataclass(frozen=True)
class FootprintSettings:
    """A rectangle with a rim of `radius` round it, so either a box or a disc."""

    length: float = number(0.0, 0, 3)
    width: float = number(0.0, 0, 3)
    radius: float = number(0.0, 0, 2)
    x: float = number(0.0, -2, 2)

    @property
    def given(self) -> bool:
        return bool(self.radius or (self.length and self.width))


@dataclass(frozen=True)
class SafetySettings:
    max_speed: float = number(0.2, 0.02, 2)
    max_turn_rate: float = number(2.0, 0.1, 6)
    max_acceleration: float = number(1.0, 0.05, 20)
    max_turn_acceleration: float = number(10.0, 0.5, 100)
    patience: float = number(10.0, 0, 600)
    fence: float = number(0.15, 0.02, 10)
    clearance: float = number(0.05, 0.01, 2)
    min_voltage: float = number(11.1, 0, 26)


@dataclass(frozen=True)
class LinkSettings:
    address: str
    port: int = number(47_800, 1024, 65_535)
    key: str = "link.key"
    remote: bool = False


@dataclass(frozen=True)
class LogSettings:
    folder: str = "logs"


@dataclass(frozen=True)
class EmulatorSettings:
    clock: str = ""  # address of the emulator's clock, for runs faster than real time
    libraries: str = ""  # folder of its stand-ins for smbus2 and RPi.GPIO, which cannot be pointed at a port


@dataclass(frozen=True)
class Config:
    mission: MissionSettings
    explore: ExploreSettings
    area: AreaSettings
    start: StartSettings
    drive: DriveSettings
    left: WheelSettings
    right: WheelSettings
    gpio: GpioSettings
    footprint: FootprintSettings
    safety: SafetySettings
    log: LogSettings
    emulator: EmulatorSettings
    wind: WindSettings | None = None
    gas: GasSettings | None = None
    lidar: LidarSettings | None = None
    battery: BatterySettings | None = None
    gyro: GyroSettings | None = None
    link: LinkSettings | None = None
    calibration: str = ""  # its file; by default NAME.calibration.json beside NAME.toml

    @property
    def remote(self) -> bool:
        return bool(self.link and self.link.remote)

    def motor(self, wheel: WheelSettings) -> tuple[float, float, float]:
        """Its floor of duty, its speed there, and its speed at full duty."""
        floor, top = self.drive.floor if wheel.floor is None else wheel.floor, wheel.top_speed or self.drive.top_speed
        return floor, next(s for s in (wheel.floor_speed, self.drive.floor_speed, floor * top) if s is not None), top

    @property
    def chassis(self) -> Chassis:
        """As the gate limits it."""
        drive, safety = self.drive, self.safety
        slowest = max(self.motor(wheel)[1] for wheel in (self.left, self.right)) if drive.kind == "gpio" else 0
        motors = drive.track, drive.top_speed, min(slowest / drive.top_speed, 0.9)
        limits = safety.max_speed, safety.max_turn_rate, safety.clearance
        return Chassis._make([*astuple(self.footprint), *motors, *limits])

    @property
    def explorer_chassis(self) -> Chassis:
        chassis, wanted = self.chassis, self.explore
        speed = min(chassis.max_speed, chassis.top_speed, wanted.speed)
        return chassis._replace(max_speed=speed, max_turn_rate=min(chassis.max_turn_rate, wanted.turn_rate))

    @property
    def on_odometry(self) -> "Config":
        return replace(self, lidar=self.lidar and replace(self.lidar, locate=False))

    @property
    def ports(self) -> dict[str, str]:
        """The serial ports in use, by setting."""
        serial = {
            "wind": self.wind,
            "gas": self.gas if self.gas and GAS_SENSORS[self.gas.sensor].baud else None,
            "lidar": self.lidar,
            "drive": self.drive if self.drive.kind in SERIAL_DRIVES else None,
        }
        return {f"{name}.port": section.port for name, section in serial.items() if section}

    @property
    def chips(self) -> dict[str, tuple[int, int]]:
        """The I2C buses and addresses in use, by section."""
        gas = self.gas if self.gas and not GAS_SENSORS[self.gas.sensor].baud else None
        sections = {"gas": gas, "battery": self.battery, "gyro": self.gyro}
        return {name: (section.bus, section.address) for name, section in sections.items() if section}

    @property
    def pins(self) -> list[tuple[str, int]]:
        """The GPIO pins in use, with their settings."""
        named: dict[str, tuple[int | None, ...]] = {"gpio.button": (self.gpio.button,)}
        for side, wheel in (("left", self.left), ("right", self.right)):
            named |= {
                f"{side}.pwm": (wheel.pwm,),
                f"{side}.direction": wheel.direction,
                f"{side}.encoder": wheel.encoder,
            }
        return [(name, pin) for name, pins in named.items() for pin in pins if pin is not None]
