"""Slamtec RPLIDAR scan data: 5-byte nodes, and 84-byte express packets."""

import math
from typing import NamedTuple

import numpy as np

HEALTH, NORMAL, EXPRESS = (
    bytes.fromhex(f"a55a{text}") for text in ("0300000006", "0500004081", "5400004082")
)  # descriptors
NODE, PACKET = 5, 84
TURN = 360 * 64  # angles come in 1/64 degree, clockwise
BACK, FORTH = 20 * 64, 46 * 64  # how far apart neighbouring nodes may be; an A1's come a few degrees out of order

# A node has no checksum, and one that lost a byte passes its own checks. Only what follows gives it away.
LOCK = 8  # nodes in a row that prove the alignment
TAIL, HEAD = 4, 2  # nodes before and after a break that may hold its bytes


class Beams(NamedTuple):
    angle: np.ndarray  # radians from 0 to 2 pi, counter-clockwise from the sensor's x axis
    range: np.ndarray  # metres; 0 is no return
    first: np.ndarray  # True where a turn begins


def _beams(clockwise: np.ndarray, metres: np.ndarray, first: np.ndarray) -> Beams:
    return Beams(-clockwise % TURN * (math.tau / TURN), metres, first)


def decode(data: bytes, final: bool = False) -> tuple[Beams, bytes]:
    """The nodes in `data` that are sure, and the bytes to put before the next piece. `final`: there is none."""
    raw = np.frombuffer(data, np.uint8)
    count = len(data) // NODE
    # Nearly every piece is whole, and then one alignment is all that need be looked at.
    rows = raw[: count * NODE].reshape(count, NODE)
    if _linked(rows).all():
        sure = count if final and len(data) % NODE == 0 else count - TAIL if count >= LOCK else 0
        if sure != 1 or _valid(rows)[0]:
            return _nodes(rows[:sure]), data[sure * NODE :]

    pieces, rest, done = [rows[:0]], None, 0
    for start, stop in sorted(_runs(raw)):
        if start < done - LOCK * NODE:
            continue  # within a longer run, so it lines up by chance
        first, last = start + (HEAD * NODE if start >= NODE else 0), stop - TAIL * NODE
        if len(data) - stop < NODE:
            last = stop if final and stop == len(data) else last
            rest = data[last:]
        pieces.append(raw[first:last].reshape(-1, NODE))
        done = stop
    # The zeros tell the next call that a break came before.
    return _nodes(np.concatenate(pieces)), bytes(NODE) + data[-LOCK * NODE :] if rest is None else rest


def _word(rows: np.ndarray, at: int) -> np.ndarray:
    return rows[:, at : at + 2].view("<u2")[:, 0]


def _valid(rows: np.ndarray) -> np.ndarray:
    """The start flag is followed by its inverse, and the angle's lowest bit is set."""
    flags, angle = rows[:, 0], _word(rows, 1)
    return ((flags ^ flags >> 1) & rows[:, 1] & 1).view(bool) & (angle < 2 * (TURN + BACK))


def _linked(rows: np.ndarray) -> np.ndarray:
    """Whether each node and the next could be neighbours in one scan."""
    valid, flags, angle = _valid(rows), rows[:, 0], _word(rows, 1).astype(np.int32)
    step = angle[1:] - angle[:-1]
    linked = valid[1:] & valid[:-1] & ((step + 2 * BACK) % (2 * TURN) < 2 * (BACK + FORTH))
    linked &= flags[1:] & flags[:-1] & 1 == 0
    linked[1:] &= step[1:] | step[:-1] != 0  # misread bytes often stand still
    return linked


def _runs(raw: np.ndarray) -> list[tuple[int, int]]:
    """The byte ranges, at any alignment, that hold LOCK or more linked nodes."""
    runs: list[tuple[int, int]] = []
    for shift in range(NODE):
        count = max(len(raw) - shift, 0) // NODE
        linked = _linked(raw[shift : shift + count * NODE].reshape(count, NODE))
        edges = np.flatnonzero(np.diff(linked, prepend=False, append=False)).reshape(-1, 2) + np.array([0, 1])
        runs += map(tuple, (edges[edges[:, 1] - edges[:, 0] >= LOCK] * NODE + shift).tolist())
    return runs


def _nodes(rows: np.ndarray) -> Beams:
    return _beams((_word(rows, 1) >> 1).astype(np.int32), _word(rows, 3) / 4000, (rows[:, 0] & 1).view(bool))


def decode_express(data: bytes, final: bool = False) -> tuple[Beams, bytes]:
    """As `decode`. A packet's angles depend on the start of the next, so one with no whole successor is left out."""
    raw = np.frombuffer(data, np.uint8)
    room = max(len(raw) - PACKET + 1, 0)
    starts = np.flatnonzero((raw[:room] >> 4 == 0xA) & (raw[1 : room + 1] >> 4 == 0x5))
    packets = raw[starts[:, None] + np.arange(PACKET)]
    whole = np.bitwise_xor.reduce(packets[:, 2:], axis=1) == (packets[:, 0] & 15) | (packets[:, 1] << 4)
    starts, packets = starts[whole], packets[whole]

    begin = (_word(packets, 2) & 0x7FFF).astype(np.int32)
    after = np.minimum(np.searchsorted(starts, starts + PACKET), len(starts) - 1)
    sweep = (begin[after] - begin) % TURN
    good = (starts[after] == starts + PACKET) & (begin < TURN) & (sweep < TURN / 4)
    cabins = packets[good, 4:].reshape(-1, NODE)
    words = np.stack([_word(cabins, 0), _word(cabins, 2)], axis=1).reshape(-1, 32)
    nibbles = np.stack([cabins[:, 4] & 15, cabins[:, 4] >> 4], axis=1).reshape(-1, 32)
    # All six bits of the offset are magnitude, as in Slamtec's SDK. rplidar-roboticia takes the top one for a sign.
    offsets = ((words & 3) << 4 | nibbles) * 8
    step = sweep[good, None] / 32
    axis = begin[good, None] + step * np.arange(32)
    beams = _beams((axis - offsets).ravel(), (words >> 2).ravel() / 1000, (-axis % TURN < step).ravel())
    return beams, data[max(len(data) - 2 * PACKET + 1, 0) :]
