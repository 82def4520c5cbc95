"""Plantower PMS7003 frames."""

import struct
from itertools import pairwise
from typing import NamedTuple

from plumepilot_core.sensing.concentration import FULL_SCALE

HEADER, FRAME_BYTES = b"BM\x00\x1c", 32
_WORDS = struct.Struct(">16H")


def command(code: int, value: int) -> bytes:
    head = struct.pack(">2sBH", b"BM", code, value)
    return head + struct.pack(">H", sum(head))


PASSIVE, ACTIVE, READ = command(0xE1, 0), command(0xE1, 1), command(0xE2, 0)
SLEEP, WAKE = command(0xE4, 0), command(0xE4, 1)


class DustFrame(NamedTuple):
    count_0_3: int  # particles over 0.3 um in 0.1 L; full scale when saturated
    saturated: bool
    pm2_5: int  # ug/m3, by the atmospheric calibration


def decode(data: bytes) -> tuple[list[DustFrame], bytes]:
    """The whole data frames in `data`, and the bytes to put before the next piece. Acknowledgements are skipped."""
    frames, at = [], 0
    while (start := data.find(HEADER, at)) >= 0 and start + FRAME_BYTES <= len(data):
        words = _WORDS.unpack_from(data, start)
        whole = sum(data[start : start + FRAME_BYTES - 2]) == words[-1]
        if whole and (frame := _read(words)):
            frames.append(frame)
        at = start + (FRAME_BYTES if whole else 1)
    return frames, data[max(at, len(data) - FRAME_BYTES + 1) :]


def _read(words: tuple[int, ...]) -> DustFrame | None:
    masses, counts = words[2:5], words[8:14]  # these masses have the factory's calibration, CF=1
    pm2_5 = words[6]
    # The counts are cumulative, so one that is below the next has wrapped round. So has one that is far too small for
    # the mass: real smoke gives over a hundred counts for each ug/m3.
    dense = masses[1] >= 400 and (counts[0] < 20 * masses[1] or any(a < b for a, b in pairwise(counts)))
    wrapped = counts[0] < counts[1] or dense
    if wrapped or counts[0] == FULL_SCALE:
        return DustFrame(FULL_SCALE, True, pm2_5)
    if any(masses) and not any(counts):
        return None  # mass with no particles contradicts itself
    return DustFrame(counts[0], False, pm2_5)
