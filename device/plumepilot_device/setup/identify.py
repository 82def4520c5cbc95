"""Telling serial devices apart by what they send. Nothing here can turn a wheel."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import NamedTuple

from plumepilot_device.drivers import Port
from plumepilot_device.drivers.drives import opencr
from plumepilot_device.drivers.kinds import SERIAL_DRIVES
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import RobotFault
from plumepilot_device.protocols import dynamixel, pms7003, windsonic
from plumepilot_device.readings import CYCLE

WIND_BAUDS = (19_200, 38_400, 4800, 2400)  # besides 9600
WIND_RATES = (0.25, 0.5, 1, 2, 4)  # readings a second
LIDAR_STOP = b"\xa5\x25"
LIDAR_ASK_INFO = b"\xa5\x50"
LIDAR_INFO = bytes.fromhex("a55a1400000004")  # the descriptor of its answer
WIND_ASK_NODE = b"?&"
REQUEST_GAP = 0.15  # seconds between requests


class Found(NamedTuple):
    section: str  # of robot.toml; empty if nothing known answers
    words: str
    settings: dict[str, object]


Heard = list[tuple[float, bytes]]  # what came in each cycle, and when
Search = Generator[None, float, Found]  # is sent the time


def _joined(heard: Heard) -> bytes:
    return b"".join(data for _, data in heard)


def _wind(heard: Heard, baud: int, **more: object) -> Found | None:
    times = []
    rest = b""
    for time, data in heard:
        lines, rest = windsonic.decode(rest + data)
        times += [time] * len(lines)
    if not times:
        return None
    rate = (len(times) - 1) / max(times[-1] - times[0], CYCLE) or WIND_RATES[0]
    nearest_rate = min(WIND_RATES, key=lambda usual: max(usual / rate, rate / usual))
    return Found("wind", f"a WindSonic at {baud} baud", {"baud": baud, "rate": nearest_rate, **more})


def _dust(heard: Heard) -> Found | None:
    return Found("gas", "a PMS7003", {}) if pms7003.HEADER in _joined(heard) else None


def _lidar(heard: Heard, baud: int) -> Found | None:
    _, _, info = _joined(heard).partition(LIDAR_INFO)
    if not info:
        return None
    series = info[0] >> 4
    if baud == 115_200:  # noqa: SIM108
        model = "a1" if series == 1 else "a2"
    else:
        model = "a2m12" if series == 2 else "a3"
    return Found("lidar", f"an RPLIDAR {model.upper()}", {"model": model})


def _search(path: str, open_port: Callable[[str, int], Port]) -> Search:
    """Devices that stream are only listened to. The others are asked in turn, each in its own language."""

    def listen(baud: int, seconds: float, *requests: bytes) -> Generator[None, float, Heard]:
        heard: Heard = []
        sent = 0
        with contextlib.closing(open_port(path, baud)) as port:
            began = yield
            now = yield
            while now - began < seconds:
                if sent < len(requests) and now - began > REQUEST_GAP * sent:
                    port.write(requests[sent])
                    sent += 1
                heard.append((now, port.read(now)))
                now = yield
        return heard

    heard = yield from listen(9600, 2.6)
    found = _dust(heard) or _wind(heard, 9600)
    if found:
        return found

    heard = yield from listen(SERIAL_DRIVES["opencr"].baud, 0.3, dynamixel.encode(opencr.BOARD, dynamixel.PING))
    packets, _ = dynamixel.decode(_joined(heard))
    if packets:
        return Found("drive", "an OpenCR", {})

    for baud in (115_200, 256_000):
        heard = yield from listen(baud, 0.5, LIDAR_STOP, LIDAR_ASK_INFO)
        found = _lidar(heard, baud)
        if found:
            return found

    # A PMS7003 may be asleep or passive, and a WindSonic may be polled.
    heard = yield from listen(9600, 2.0, WIND_ASK_NODE, pms7003.WAKE, pms7003.ACTIVE)
    found = _dust(heard)
    if found:
        return found
    node = _joined(heard).strip(b"\x02\x03\r\n ")[:1]
    if node.isupper():
        heard = yield from listen(9600, 0.5, b"?" + node)
        found = _wind(heard, 9600, polled=True, node=node.decode(), rate=1)
        if found:
            return found

    for baud in WIND_BAUDS:
        heard = yield from listen(baud, 2.2)
        found = _wind(heard, baud)
        if found:
            return found
    return Found("", "nothing that is known answers", {})


def identify(paths: Iterable[str], open_port: Callable[[str, int], Port], clock: Clock) -> dict[str, Found]:
    """All the ports at once. It takes 3 s if each has a device that streams, and 15 s at most."""
    found: dict[str, Found] = {}
    searches = {path: _search(path, open_port) for path in paths}
    now = None  # which is what starts a generator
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
