"""DYNAMIXEL Protocol 2.0 packets.

ROBOTIS's own SDK waits for each reply and does not stuff what it sends, so the control loop cannot use it.
"""

import struct
from typing import NamedTuple

HEADER = b"\xff\xff\xfd\x00"
PING = 0x01
READ = 0x02
WRITE = 0x03
STATUS = 0x55
LONGEST = 256  # of the length field; the OpenCR's whole table is shorter
_BODY_AT = 7  # bytes: after the header, the device and the length
_PLAIN = b"\xff\xff\xfd"
_STUFFED = b"\xff\xff\xfd\xfd"


def _crc_of_byte(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value


_CRC = [_crc_of_byte(byte) for byte in range(256)]


class Packet(NamedTuple):
    device: int
    instruction: int
    data: bytes  # in a status packet, the error byte comes first


def crc(data: bytes) -> int:
    value = 0
    for byte in data:
        value = (value << 8 & 0xFFFF) ^ _CRC[value >> 8 ^ byte]
    return value


def encode(device: int, instruction: int, data: bytes = b"") -> bytes:
    body = (bytes([instruction]) + data).replace(_PLAIN, _STUFFED)
    packet = HEADER + struct.pack("<BH", device, len(body) + 2) + body
    return packet + struct.pack("<H", crc(packet))


def decode(data: bytes) -> tuple[list[Packet], bytes]:
    """The whole packets in `data`, and the bytes to put before the next piece."""
    packets: list[Packet] = []
    at = 0
    while True:
        start = data.find(HEADER, at)
        if start < 0:
            return packets, data[max(at, len(data) - len(HEADER) + 1) :]
        if start + _BODY_AT > len(data):
            return packets, data[start:]
        device, length = struct.unpack_from("<BH", data, start + 4)
        end = start + _BODY_AT + length
        # Stuffing keeps the header out of a packet, so a second header means that this one was cut short.
        plausible = 3 <= length <= LONGEST and data.find(HEADER, start + 4, end - 2) < 0
        if plausible and end > len(data):
            return packets, data[start:]
        if plausible and crc(data[start : end - 2]) == int.from_bytes(data[end - 2 : end], "little"):
            body = data[start + _BODY_AT : end - 2].replace(_STUFFED, _PLAIN)
            packets.append(Packet(device, instruction=body[0], data=body[1:]))
            at = end
        else:
            at = start + 1
