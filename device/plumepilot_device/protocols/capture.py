"""Raw captures of a serial line, read with the robot's own decoders."""

from pathlib import Path

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import read_bytes
from plumepilot_device.protocols import pms7003, rplidar, windsonic

MAX_BYTES = 100_000_000  # nearly three hours of a lidar, and weeks of the others
Columns = dict[str, list[float | str | None]]


def _dust(data: bytes) -> Columns:
    frames, _ = pms7003.decode(data)
    return {
        "count_0_3": [frame.count_0_3 for frame in frames],
        "saturated": [frame.saturated for frame in frames],
        "pm2_5": [frame.pm2_5 for frame in frames],
    }


def _wind(data: bytes) -> Columns:
    lines, _ = windsonic.decode(data)
    return {
        "wind_x": [line.x for line in lines],
        "wind_y": [line.y for line in lines],
        "fault": [line.fault for line in lines],
    }


def _lidar_beams(data: bytes) -> list[rplidar.Beams]:
    if rplidar.NORMAL not in data:
        beams, _ = rplidar.decode_express(data)
        if beams.angle.size * 10 > len(data):  # a quarter of the bytes are in packets with a true checksum
            return [beams]
    # A scan begins after each descriptor, and what comes before one may end in replies or a banner.
    decoded = [rplidar.decode(piece, final=True) for piece in data.split(rplidar.NORMAL)]
    return [beams for beams, _ in decoded]


def _lidar(data: bytes) -> Columns:
    columns: Columns = {"angle": [], "range": [], "first": []}
    for beams in _lidar_beams(data):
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
    if not any(columns.values()):
        cause = "check the device's name and the baud rate, and that the file has raw bytes, not a hex dump"
        raise InputError(f"{path}: no {device} reading in its {len(data):,} bytes; {cause}")
    return columns
