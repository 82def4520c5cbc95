"""A pigpio daemon on loopback, for the real pigpio client. The stand-ins for smbus2 and RPi.GPIO use it too."""

import contextlib
import socket
import struct
from collections.abc import Container
from dataclasses import dataclass

from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import PWM_PINS

REQUEST = struct.Struct("<4I")  # a code, two arguments, and the size of the bytes that follow

# pigpio's codes.
MODE = 0
PULL = 2
READ = 3
WRITE = 4
LEVELS = 10
TICK = 16
WATCH = 19
UNWATCH = 21
HARDWARE_PWM = 86
NOTIFY = 99

# The stand-ins' own.
SOFTWARE_PWM = 1000
I2C_READ = 1001
I2C_WRITE = 1002

# pigpio's errors.
NO_ANSWER = -83
UNKNOWN = -88
BAD_PIN = -95
BAD_FREQUENCY = -96
BAD_DUTY = -97


@dataclass
class Client:
    heard: bytes = b""
    out: bytes = b""
    watched: int = 0  # mask of pins


class Daemon:
    def __init__(self, rig: Rig) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.clients: dict[socket.socket, Client] = {}
        self.attach(rig)

    def attach(self, rig: Rig) -> None:
        self._rig = rig
        rig.board.listeners.append(self._changed)

    @property
    def sockets(self) -> list[socket.socket]:
        return [self._listener, *self.clients]

    def _levels(self) -> int:
        return sum(level << pin for pin, level in self._rig.board.levels.items())

    def _tick(self) -> int:
        return round(self._rig.body.time * 1e6) % 2**32

    def _changed(self, pin: int, level: int) -> None:
        for client in self.clients.values():
            if client.watched >> pin & 1:
                client.out += struct.pack("<HHII", 0, 0, self._tick(), self._levels())

    def serve(self, ready: Container[object]) -> None:
        if self._listener in ready:
            link = self._listener.accept()[0]
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.setblocking(False)
            self.clients[link] = Client()
        for link, client in list(self.clients.items()):
            try:
                if link in ready:
                    self._hear(link, client)
                with contextlib.suppress(BlockingIOError):
                    if client.out:
                        sent = link.send(client.out)
                        client.out = client.out[sent:]
            except OSError:
                del self.clients[link]
                link.close()

    def _hear(self, link: socket.socket, client: Client) -> None:
        data = link.recv(65536)
        if not data:
            raise ConnectionError
        client.heard += data
        while len(client.heard) >= REQUEST.size:
            code, first, second, size = REQUEST.unpack_from(client.heard)
            end = REQUEST.size + size
            if len(client.heard) < end:
                return
            if code == UNWATCH or (code < I2C_READ and "pigpio-gone" in self._rig.body.troubles):
                raise ConnectionError
            extra = client.heard[REQUEST.size : end]
            client.heard = client.heard[end:]
            if code >= I2C_READ:
                result, more = self._i2c(code, first, second, extra)
            else:
                result = self._obey(link, code, first, second, extra)
                more = b""
            client.out += REQUEST.pack(code, first, second, result % 2**32) + more

    def _obey(self, link: socket.socket, code: int, first: int, second: int, extra: bytes) -> int:
        board = self._rig.board
        if code == HARDWARE_PWM and first not in (12, 13, *PWM_PINS):
            return BAD_PIN
        if code in (HARDWARE_PWM, SOFTWARE_PWM):
            duty = int.from_bytes(extra, "little")
            if duty > 1_000_000:
                return BAD_DUTY
            if second > 125_000_000:
                return BAD_FREQUENCY
            board.pwm(first, duty / 1e6 if second else 0.0, second)
        elif code == WRITE:
            board.write(first, second)
        elif code == WATCH:
            for other, client in self.clients.items():
                if other.fileno() == first:
                    client.watched = second
        elif code not in (MODE, PULL):
            answers = {
                READ: board.levels.get(first, 0),
                LEVELS: self._levels(),
                TICK: self._tick(),
                NOTIFY: link.fileno(),
            }
            return answers.get(code, UNKNOWN)
        return 0

    def _i2c(self, code: int, address: int, register: int, extra: bytes) -> tuple[int, bytes]:
        try:
            if code == I2C_READ:
                return extra[0], bytes(self._rig.bus.read_i2c_block_data(address, register, extra[0]))
            self._rig.bus.write_i2c_block_data(address, register, list(extra))
        except OSError:
            return NO_ANSWER, b""
        return 0, b""

    def close(self) -> None:
        for each in self.sockets:
            each.close()
