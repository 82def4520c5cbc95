"""Pins through RPi.GPIO or rpi-lgpio, with their software PWM or with the kernel's hardware PWM."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from plumepilot_device.guard.wiring import PWM_CHANNELS, Wiring
from plumepilot_device.outcome import RobotFault

EXPORT_SECONDS = 3.0  # udev takes a moment to make a new channel writable
# By the names of their devices: a Pi 5's, and the ending that those of all earlier Pis share.
HEADER_CHIPS = ("1f00098000.pwm", "20c000.pwm")
OTHER_CHIPS = {"1f0009c000.pwm": "fan", "107d517a80.pwm": "processor"}
OVERLAY = "add dtoverlay=pwm-2chan to /boot/firmware/config.txt, and reboot"


class RpiPins:
    def __init__(self, wiring: Wiring) -> None:
        try:
            from RPi import GPIO
        except (ImportError, RuntimeError) as error:  # off a Pi, and on a Pi 5, RPi.GPIO raises the second
            raise RobotFault(f"RPi.GPIO does not load ({error}); `sudo apt install python3-rpi-lgpio`") from error
        GPIO.setwarnings(False)
        GPIO.setmode(GPIO.BCM)
        self._gpio = GPIO
        self._frequency = wiring.frequency
        self._known: set[int] = set()  # the pins that are set up
        self._pulses: dict[int, GPIO.PWM] = {}

    def write(self, pin: int, level: int) -> None:
        if pin not in self._known:
            self._gpio.setup(pin, self._gpio.OUT, initial=0)
            self._known.add(pin)
        self._gpio.output(pin, level)

    def pwm(self, pin: int, duty: float) -> None:
        if pin not in self._pulses:
            self.write(pin, 0)
            self._pulses[pin] = self._gpio.PWM(pin, self._frequency)
            self._pulses[pin].start(0)
        self._pulses[pin].ChangeDutyCycle(100 * duty)

    def read(self, pin: int) -> int:
        if pin not in self._known:
            self._gpio.setup(pin, self._gpio.IN, pull_up_down=self._gpio.PUD_UP)
            self._known.add(pin)
        return self._gpio.input(pin)

    def watch(self, pin: int, changed: Callable[[int, int], None]) -> None:
        try:
            self._gpio.add_event_detect(pin, self._gpio.BOTH, lambda pin: changed(pin, self._gpio.input(pin)))
        except RuntimeError as error:
            raise RobotFault(
                "RPi.GPIO cannot see edges on kernel 6.6 or later; `sudo apt install python3-rpi-lgpio`"
            ) from error

    def check(self) -> None:
        """There is no daemon to lose."""


class KernelPins(RpiPins):
    def __init__(self, wiring: Wiring) -> None:
        # PWM goes first, so that a motor that was left running is stopped even if the library does not load.
        self._period = round(1e9 / wiring.frequency)  # nanoseconds
        self._channels = _open_channels(wiring, self._period) if wiring.motors else {}
        super().__init__(wiring)

    def pwm(self, pin: int, duty: float) -> None:
        with (self._channels[pin] / "duty_cycle").open("r+b", buffering=0) as file:
            written = file.write(b"%d\n" % round(duty * self._period))
            file.truncate(written)


def _device_of(chip: Path) -> str:
    return (chip / "device").resolve().name


def find_chip(root: Path = Path("/sys/class/pwm")) -> Path:
    """The one that drives the header's pins. Neither its number nor its count of channels tells which that is."""
    for chip in sorted(root.glob("pwmchip*")):
        if _device_of(chip).endswith(HEADER_CHIPS):
            return chip
    raise RobotFault(f"{root} has no PWM chip for the header's pins; {OVERLAY}")


def _open_channels(wiring: Wiring, period: int) -> dict[int, Path]:
    """Each PWM pin's folder, switched on with a duty of 0."""
    chip = Path(wiring.pwm_chip) if wiring.pwm_chip else find_chip()
    if not (chip / "npwm").exists():
        raise RobotFault(f"there is no {chip}; {OVERLAY}")
    owner = OTHER_CHIPS.get(_device_of(chip))
    if owner:
        raise RobotFault(f"{chip} belongs to the Pi's {owner}; remove 'gpio.pwm_chip', {OVERLAY}")
    channel_count = int((chip / "npwm").read_text())
    numbers = PWM_CHANNELS[4 if channel_count >= 4 else 2]
    channels = {pin: chip / f"pwm{numbers[pin]}" for pin, *_ in wiring.motors}
    if len(set(channels.values())) < len(channels):
        raise RobotFault("'left.pwm' and 'right.pwm' are on one PWM channel; take 12 or 18, and 13 or 19")
    for pin, channel in channels.items():
        if not channel.exists():
            (chip / "export").write_text(str(numbers[pin]))
        _wait_until_writable(channel)
        _enable(channel, period)
    return channels


def _wait_until_writable(channel: Path) -> None:
    until = time.monotonic() + EXPORT_SECONDS
    while not all(os.access(channel / name, os.W_OK) for name in ("period", "duty_cycle", "enable")):
        if time.monotonic() > until:
            raise RobotFault(f"{channel} is not writable; add yourself to the gpio group and log in again")
        time.sleep(0.005)


def _enable(channel: Path, period: int) -> None:
    # The kernel refuses a period below the duty, and any duty while a new channel's period is still 0.
    if int((channel / "period").read_text()):
        (channel / "duty_cycle").write_text("0")
    (channel / "period").write_text(str(period))
    if (channel / "polarity").exists() and (channel / "polarity").read_text().strip() != "normal":
        (channel / "enable").write_text("0")  # inverted, a duty of 0 would be full speed
        (channel / "polarity").write_text("normal")
    (channel / "enable").write_text("1")
