"""Gill WindSonic lines: polar, UV and NMEA, in any unit and from any node."""

import math
import re
from functools import reduce
from operator import xor
from typing import NamedTuple

METRES_PER_SECOND = {b"M": 1.0, b"N": 1852 / 3600, b"P": 0.44704, b"K": 1 / 3.6, b"F": 0.00508}
FAULTS = {
    "01": "its U axis failed",
    "02": "its V axis failed",
    "04": "both its axes failed",
    "08": "its NVM checksum is wrong",
    "09": "its ROM checksum is wrong",
    "V": "it marks its reading as void",
}
LONGEST_LINE = 64  # bytes
CALM = 0.05  # m/s, below which the direction is empty, or frozen at its last value

# Gill's fields have fixed widths. Matching them exactly catches damage that the weak XOR checksum would let through.
_ANGLE = rb"(?P<angle>\d{3})?"
_SPEED = rb"(?P<speed>\d{3,5}\.\d{1,2})?"
_SIGNED = rb"[+-]\d{3,5}\.\d{1,2}"
_FREE = rb"\d{1,5}(?:\.\d{0,3})?"  # NMEA's have any width
_END = rb",(?P<unit>[MNPKF]),(?P<status>[0-9A-F]{2}|[AV])"
_BODIES = [
    re.compile(rb"[A-Z]," + _ANGLE + rb"," + _SPEED + _END + rb","),
    re.compile(rb"[A-Z],(?P<u>" + _SIGNED + rb"),(?P<v>" + _SIGNED + rb")" + _END + rb","),
    re.compile(rb"[IW]IMWV,(?P<angle>" + _FREE + rb")?,R,(?P<speed>" + _FREE + rb")?" + _END + rb",?"),
]
_LINE = re.compile(rb"\x02([^\x02\x03$]{5,50})\x03([0-9A-Fa-f]{2})|\$([^\x02$*]{5,50})\*([0-9A-Fa-f]{2})")


class WindLine(NamedTuple):
    """The air's velocity, with x towards the north mark and y to its left. With a fault there is none."""

    x: float | None
    y: float | None
    fault: str = ""


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


def decode(data: bytes) -> tuple[list[WindLine], bytes]:
    """The whole lines in `data`, and the bytes to put before the next piece."""
    lines = []
    end = 0
    for match in _LINE.finditer(data):
        body = match[1] or match[3]  # Gill's framing, or NMEA's
        stated_checksum = int(match[2] or match[4], 16)
        line = _parse(body) if checksum(body) == stated_checksum else None
        if line:
            lines.append(line)
        end = match.end()
    return lines, data[max(end, len(data) - LONGEST_LINE) :]


def _parse(body: bytes) -> WindLine | None:
    for pattern in _BODIES:
        fields = pattern.fullmatch(body)
        if fields:
            return _read(fields.groupdict())
    return None


def _read(fields: dict[str, bytes]) -> WindLine | None:
    status = fields["status"].decode()
    scale = METRES_PER_SECOND[fields["unit"]]
    if status not in ("00", "A"):
        return WindLine(None, None, FAULTS.get(status, f"it reports status {status}"))
    if "u" in fields:
        return WindLine(float(fields["u"]) * scale, float(fields["v"]) * scale)
    if not fields["speed"] or float(fields["angle"] or 0) > 360:
        return None
    speed = float(fields["speed"]) * scale
    if not fields["angle"] or speed < CALM:
        return WindLine(0.0, 0.0)
    angle = math.radians(float(fields["angle"]))  # where the wind comes from, clockwise
    return WindLine(-speed * math.cos(angle), speed * math.sin(angle))
