"""Signed messages on a socket that never blocks, and the key that signs them."""

import contextlib
import errno
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import read_text, write_atomically
from plumepilot_device.config.schema import LinkSettings
from plumepilot_device.link.packets import Message, seal, unseal
from plumepilot_device.outcome import RobotFault

MOST_PACKETS = 200  # read in one cycle, so that a flood cannot hold the loop up
Address = tuple[str, Any]  # the host, and its port or whatever the emulator has in place of one


class Socket(Protocol):
    def sendto(self, data: bytes, address: Address, /) -> int: ...
    def recvfrom(self, size: int, /) -> tuple[bytes, Address]: ...
    def close(self) -> None: ...


class PortInUse(RobotFault):
    pass


class Channel:
    def __init__(self, udp: Socket, key: bytes) -> None:
        self._udp = udp
        self._key = key
        self.close = udp.close
        self.refusal = ""  # why the last packet that was refused was

    def send(self, address: Address, **message: object) -> None:
        with contextlib.suppress(OSError):  # a network that is down loses packets, like any other
            self._udp.sendto(seal(self._key, message), address)

    def receive(self) -> Iterator[tuple[Message, Address]]:
        for _ in range(MOST_PACKETS):
            try:
                packet, sender = self._udp.recvfrom(8192)
                message = unseal(self._key, packet)
            except BlockingIOError:
                return
            except OSError:
                continue
            except ValueError as error:
                host, _ = sender
                self.refusal = f"a packet from {host} was refused: {error}"
                continue
            yield message, sender


def new_name() -> str:
    return os.urandom(8).hex()


def read_key(path: Path, make: bool) -> bytes:
    if make and not path.exists():
        write_atomically(path, os.urandom(32).hex() + "\n", private=True)
    if not path.exists():
        raise InputError(f"{path} does not exist; copy it from the robot, where the first run has made it")
    text = read_text(path).strip()
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise InputError(f"{path} is no key, which has 64 hexadecimal digits; copy it from the robot again")
    return bytes.fromhex(text)


def open_channel(link: LinkSettings, listen: bool) -> Channel:
    """The robot listens, on its one address. It makes the key if there is none."""
    key = read_key(Path(link.key), make=listen)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.setblocking(False)
    try:
        if listen:
            udp.bind((link.address, link.port))
        else:
            # Connecting a spare socket sends nothing, and finds the one local address that leads to the robot.
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as spare:
                spare.connect((link.address, link.port))
                own_address, _ = spare.getsockname()
                udp.bind((own_address, 0))
    except OSError as error:
        udp.close()
        if error.errno == errno.EADDRINUSE:
            raise PortInUse(f"a bridge or a run already listens on port {link.port}") from error
        cure = "on a PC, set 'link.remote = true'" if listen else "check the network"
        raise RobotFault(f"cannot use 'link.address' {link.address}: {error.strerror}; {cure}") from error
    return Channel(udp, key)
