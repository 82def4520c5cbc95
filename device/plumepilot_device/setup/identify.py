"""Telling serial devices apart by what they send. Nothing here can turn a wheel."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_device.drivers import Port
from plumepilot_device.drivers.drives import opencr
from plumepilot_device.drivers.kinds import SERIAL_DRIVES
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import RobotFault
from plumepilot_device.protocols import dynamixel, pms7003, windsonic
from plumepilot_device.readings import CYCLE

WIND_BAUDS = (19_200, 38_400, 4800, 2400)  # besides 9600
WIND_RATES = (0.25, 0.5, 1, 2, 4)
LIDAR_INFO = bytes.fromhex("a55a1400000004")


class Found(NamedTuple):
    section: str  # of robot.toml; empty if nothing known answers
    words: str
    settings: dict[str, Any]


Heard = list[tuple[float, bytes]]
Search = Generator[None, float, Found]  # is sent the time


def _wind(heard: Heard, baud: int, **more: Any) -> Found | None:
    times, rest = [], b""
    for time, data in heard:
        lines, rest = windsonic.decode(rest + data)
        times += [time] * len(lines)
    if not times:
        return None
    rate = (len(times) - 1) / max(times[-1] - times[0], CYCLE) or WIND_RATES[0]
    settings = {"baud": baud, "rate": min(WIND_RATES, key=lambda usual: max(usual / rate, rate / usual))} | more
    return Found("wind", f"a WindSonic at {baud} baud", settings)


def _dust(heard: Heard) -> Found | None:
    return Found("gas", "a PMS7003", {}) if pms7003.HEADER in b"".join(data for _, data in heard) else None


def _search(path: str, open_port: Callable[[str, int], Port]) -> Search:
    def listen(baud: int, seconds: float, *requests: bytes) -> Generator[None, float, Heard]:
        with contextlib.closing(open_port(path, baud)) as port:
            began, heard, waiting = (yield), [], list(requests)
            while (now := (yield)) - began < seconds:
                if waiting and now - began > 0.15 * (len(requests) - len(waiting)):
                    port.write(waiting.pop(0))
                heard.append((now, port.read(now)))
        return heard

    # Those that stream are only listened to. The others are asked in turn, each in its own language.
    heard = yield from listen(9600, 2.6)
    if found := _dust(heard) or _wind(heard, 9600):
        return found
    heard = yield from listen(SERIAL_DRIVES["opencr"].baud, 0.3, dynamixel.encode(opencr.BOARD, dynamixel.PING))
    if dynamixel.decode(b"".join(data for _, data in heard))[0]:
        return Found("drive", "an OpenCR", {})
    for baud in (115_200, 256_000):
        heard = yield from listen(baud, 0.5, b"\xa5\x25", b"\xa5\x50")
        if info := b"".join(data for _, data in heard).partition(LIDAR_INFO)[2]:
            model = {(1, 115_200): "a1", (2, 256_000): "a2m12"}.get(
                (info[0] >> 4, baud), "a2" if baud == 115_200 else "a3"
            )
            return Found("lidar", f"an RPLIDAR {model.upper()}", {"model": model})
    heard = yield from listen(9600, 2.0, b"?&", pms7003.WAKE, pms7003.ACTIVE)
    if found := _dust(heard):
        return found
    if (node := b"".join(data for _, data in heard).strip(b"\x02\x03\r\n ")[:1]).isupper():
        heard = yield from listen(9600, 0.5, b"?" + node)
        if found := _wind(heard, 9600, polled=True, node=node.decode(), rate=1):
            return found
    for baud in WIND_BAUDS:
        if found := _wind((yield from listen(baud, 2.2)), baud):
            return found
    return Found("", "nothing that is known answers", {})


def identify(paths: Iterable[str], open_port: Callable[[str, int], Port], clock: Clock) -> dict[str, Found]:
    """All the ports at once. It takes 3 s if each has a device that streams, and 15 s at most."""
    found: dict[str, Found] = {}
    searches, now = {path: _search(path, open_port) for path in paths}, None
    while searches.keys() - found.keys():
        for path in searches.keys() - found.keys():
            try:
                searches[path].send(now)  # type: ignore[arg-type]
            except StopIteration as end:
                found[path] = end.value
            except RobotFault as fault:
                found[path] = Found("", str(fault), {})
        clock.wait_until(clock.now() + CYCLE)
        now = clock.now()
    return {path: found[path] for path in searches}


def serial_ports(dev: Path = Path("/dev")) -> list[str]:
    """The USB adapters and the header's UART. On a Pi 5, serial0 is the debug connector."""
    header = "ttyAMA0" if (dev / "serial0").resolve().name == "ttyAMA10" else "serial0"
    return [str(path) for pattern in ("ttyUSB*", "ttyACM*", header) for path in sorted(dev.glob(pattern))]


def lasting_name(path: str, dev: Path = Path("/dev")) -> str:
    """By the socket that it is plugged into. Numbers swap between boots, and cheap adapters share one id."""
    links = (link for link in sorted(dev.glob("serial/by-path/*")) if link.resolve() == Path(path).resolve())
    return str(next(links, Path(path).absolute()))
