"""Raw captures of a serial line, read with the robot's own decoders."""

from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import read_bytes
from plumepilot_device.protocols import pms7003, rplidar, windsonic

MAX_BYTES = 100_000_000  # nearly three hours of a lidar, and weeks of the others
Columns = dict[str, list[Any]]


def _dust(data: bytes) -> Columns:
    frames = pms7003.decode(data)[0]
    return {name: [frame[n] for frame in frames] for n, name in enumerate(pms7003.DustFrame._fields)}


def _wind(data: bytes) -> Columns:
    lines = windsonic.decode(data)[0]
    return {name: [line[n] for line in lines] for n, name in enumerate(("wind_x", "wind_y", "fault"))}


def _lidar(data: bytes) -> Columns:
    if rplidar.NORMAL not in data and (beams := rplidar.decode_express(data)[0]).angle.size * 10 > len(data):
        pieces = [beams]  # a quarter of the bytes are in packets with a true checksum
    else:
        # A scan begins after each descriptor, and what comes before one may end in replies or a banner.
        pieces = [rplidar.decode(piece, final=True)[0] for piece in data.split(rplidar.NORMAL)]
    columns: Columns = {"angle": [], "range": [], "first": []}
    for beams in pieces:
        columns["angle"] += beams.angle.tolist()
        columns["range"] += beams.range.tolist()
        columns["first"] += beams.first.tolist()
    return columns


DEVICES = {"pms7003": _dust, "windsonic": _wind, "rplidar": _lidar}


def decode_capture(device: str, path: Path) -> Columns:
    if device.lower() not in DEVICES:
        raise InputError(f"unknown device {device!r}; {suggest(device, DEVICES)}")
    data = read_bytes(path, MAX_BYTES)
    columns = DEVICES[device.lower()](data)
    if not next(iter(columns.values())):
        cause = "check the device's name and the baud rate, and that the file has raw bytes, not a hex dump"
        raise InputError(f"{path}: no {device} reading in its {len(data):,} bytes; {cause}")
    return columns
