"""Slamtec RPLIDAR scan data: 5-byte nodes, and 84-byte express packets."""

import math
from typing import NamedTuple

import numpy as np

# The descriptors that begin each sort of reply.
HEALTH = bytes.fromhex("a55a0300000006")
NORMAL = bytes.fromhex("a55a0500004081")
EXPRESS = bytes.fromhex("a55a5400004082")
NODE = 5  # bytes
PACKET = 84  # bytes
TURN = 360 * 64  # angles come in 1/64 degree, clockwise
BACK = 20 * 64  # how far a node may lie behind the last; an A1's come a few degrees out of order
FORTH = 46 * 64  # and how far ahead of it

# A node has no checksum, and one that lost a byte passes its own checks. Only what follows gives it away.
LOCK = 8  # nodes in a row that prove the alignment
TAIL = 4  # nodes before a break that may hold its bytes
HEAD = 2  # and nodes after it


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
        sure = 0
        if final and len(data) % NODE == 0:
            sure = count
        elif count >= LOCK:
            sure = count - TAIL
        if sure != 1 or _valid(rows)[0]:  # a lone node has no link that would have checked it
            return _nodes(rows[:sure]), data[sure * NODE :]
    return _decode_broken(data, final)


def _decode_broken(data: bytes, final: bool) -> tuple[Beams, bytes]:
    """As `decode`, where bytes were lost or changed, so that the alignment must be found again."""
    raw = np.frombuffer(data, np.uint8)
    pieces = [np.empty((0, NODE), np.uint8)]
    rest = bytes(NODE) + data[-LOCK * NODE :]  # the zeros tell the next call that a break came before
    done = 0
    for start, stop in sorted(_runs(raw)):
        if start < done - LOCK * NODE:
            continue  # within a longer run, so it lines up by chance
        first = start + HEAD * NODE if start >= NODE else start
        last = stop if final and stop == len(data) else stop - TAIL * NODE
        if len(data) - stop < NODE:  # the run goes on in the next piece
            rest = data[last:]
        pieces.append(raw[first:last].reshape(-1, NODE))
        done = stop
    return _nodes(np.concatenate(pieces)), rest


def _word(rows: np.ndarray, at: int) -> np.ndarray:
    """The 16 bits at this byte of each row."""
    return rows[:, at : at + 2].view("<u2")[:, 0]


def _valid(rows: np.ndarray) -> np.ndarray:
    """The start flag is followed by its inverse, and the angle's lowest bit is set."""
    flags = rows[:, 0]
    angle = _word(rows, 1)
    return ((flags ^ flags >> 1) & rows[:, 1] & 1).view(bool) & (angle < 2 * (TURN + BACK))


def _linked(rows: np.ndarray) -> np.ndarray:
    """Whether each node and the next could be neighbours in one scan."""
    valid = _valid(rows)
    flags = rows[:, 0]
    angle = _word(rows, 1).astype(np.int32)  # doubled, as its lowest bit is a check
    step = angle[1:] - angle[:-1]
    linked = valid[1:] & valid[:-1] & ((step + 2 * BACK) % (2 * TURN) < 2 * (BACK + FORTH))
    linked &= flags[1:] & flags[:-1] & 1 == 0  # they cannot both begin a turn
    linked[1:] &= step[1:] | step[:-1] != 0  # misread bytes often stand still
    return linked


def _runs(raw: np.ndarray) -> list[tuple[int, int]]:
    """The byte ranges, at any alignment, that hold LOCK or more linked nodes."""
    runs: list[tuple[int, int]] = []
    for shift in range(NODE):
        count = max(len(raw) - shift, 0) // NODE
        linked = _linked(raw[shift : shift + count * NODE].reshape(count, NODE))
        changes = np.diff(linked, prepend=False, append=False)
        spans = np.flatnonzero(changes).reshape(-1, 2)
        spans[:, 1] += 1  # there is one node more than there are links
        long_spans = spans[spans[:, 1] - spans[:, 0] >= LOCK]
        runs += [(start, stop) for start, stop in (long_spans * NODE + shift).tolist()]
    return runs


def _nodes(rows: np.ndarray) -> Beams:
    clockwise = (_word(rows, 1) >> 1).astype(np.int32)
    metres = _word(rows, 3) / 4000
    first = (rows[:, 0] & 1).view(bool)
    return _beams(clockwise, metres, first)


def _whole_packets(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where each express packet with a true checksum starts, and its bytes as a row."""
    raw = np.frombuffer(data, np.uint8)
    room = max(len(raw) - PACKET + 1, 0)
    starts = np.flatnonzero((raw[:room] >> 4 == 0xA) & (raw[1 : room + 1] >> 4 == 0x5))
    packets = raw[starts[:, None] + np.arange(PACKET)]
    stated_checksums = (packets[:, 0] & 15) | (packets[:, 1] << 4)
    whole = np.bitwise_xor.reduce(packets[:, 2:], axis=1) == stated_checksums
    return starts[whole], packets[whole]


def decode_express(data: bytes, final: bool = False) -> tuple[Beams, bytes]:
    """As `decode`. A packet's angles depend on the start of the next, so one with no whole successor is left out."""
    starts, packets = _whole_packets(data)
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
    clockwise = axis - offsets
    metres = (words >> 2) / 1000
    first = -axis % TURN < step
    beams = _beams(clockwise.ravel(), metres.ravel(), first.ravel())
    return beams, data[max(len(data) - 2 * PACKET + 1, 0) :]
