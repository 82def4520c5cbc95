"""Plantower PMS7003 frames."""

import struct
from itertools import pairwise
from typing import NamedTuple

from plumepilot_core.sensing.concentration import FULL_SCALE

HEADER = b"BM\x00\x1c"
FRAME_BYTES = 32
DENSE_SMOKE = 400  # ug/m3 of PM2.5, from which a count may have wrapped round
_WORDS = struct.Struct(">16H")


def command(code: int, value: int) -> bytes:
    head = struct.pack(">2sBH", b"BM", code, value)
    return head + struct.pack(">H", sum(head))


PASSIVE = command(0xE1, 0)
ACTIVE = command(0xE1, 1)
READ = command(0xE2, 0)
SLEEP = command(0xE4, 0)
WAKE = command(0xE4, 1)


class DustFrame(NamedTuple):
    count_0_3: int  # particles over 0.3 um in 0.1 L; full scale when saturated
    saturated: bool
    pm2_5: int  # ug/m3, by the atmospheric calibration


def decode(data: bytes) -> tuple[list[DustFrame], bytes]:
    """The whole data frames in `data`, and the bytes to put before the next piece. Acknowledgements are skipped."""
    frames: list[DustFrame] = []
    at = 0
    while True:
        start = data.find(HEADER, at)
        if start < 0 or start + FRAME_BYTES > len(data):
            return frames, data[max(at, len(data) - FRAME_BYTES + 1) :]
        words = _WORDS.unpack_from(data, start)
        checksum = words[-1]
        if sum(data[start : start + FRAME_BYTES - 2]) != checksum:
            at = start + 1
            continue
        frame = _read(words)
        if frame:
            frames.append(frame)
        at = start + FRAME_BYTES


def _read(words: tuple[int, ...]) -> DustFrame | None:
    masses = words[2:5]  # PM1, PM2.5 and PM10 by the factory's calibration, CF=1
    factory_pm2_5 = words[3]
    pm2_5 = words[6]
    counts = words[8:14]  # of particles over 0.3, 0.5, 1, 2.5, 5 and 10 um
    count_0_3 = counts[0]
    # The counts are cumulative, so one that is below the next has wrapped round. So has one that is far too small for
    # the mass: real smoke gives over a hundred counts for each ug/m3.
    wrapped = count_0_3 < counts[1]
    if factory_pm2_5 >= DENSE_SMOKE:
        wrapped = count_0_3 < 20 * factory_pm2_5 or any(finer < coarser for finer, coarser in pairwise(counts))
    if wrapped or count_0_3 == FULL_SCALE:
        return DustFrame(FULL_SCALE, True, pm2_5)
    if any(masses) and not any(counts):
        return None  # mass with no particles contradicts itself
    return DustFrame(count_0_3, False, pm2_5)
