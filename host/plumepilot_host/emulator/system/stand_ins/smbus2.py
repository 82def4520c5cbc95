"""Stands in for smbus2, and asks the emulator. It is copied beside a file that holds the emulator's port."""

import errno
import socket
import struct
from pathlib import Path

# Requests to the emulator's daemon.
READ = 1001
WRITE = 1002


class SMBus:
    def __init__(self, bus: int) -> None:
        if bus != 1:
            raise FileNotFoundError(errno.ENOENT, f"/dev/i2c-{bus}")
        self._link = socket.create_connection(("127.0.0.1", int(Path(__file__).with_name("port").read_text())))
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self._link.makefile("rb")

    def _ask(self, code: int, address: int, register: int, extra: bytes) -> bytes:
        self._link.sendall(struct.pack("<4I", code, address, register, len(extra)) + extra)
        reply = self._replies.read(16)
        size = int.from_bytes(reply[12:], "little", signed=True)
        if len(reply) < 16 or size < 0:
            raise OSError(errno.EIO, "no chip answers")
        return self._replies.read(size)

    def read_i2c_block_data(self, i2c_addr: int, register: int, length: int) -> list[int]:
        return list(self._ask(READ, i2c_addr, register, bytes([length])))

    def write_i2c_block_data(self, i2c_addr: int, register: int, data: list[int]) -> None:
        self._ask(WRITE, i2c_addr, register, bytes(data))

    def close(self) -> None:
        self._replies.close()
        self._link.close()
