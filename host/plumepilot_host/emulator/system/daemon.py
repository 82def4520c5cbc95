"""A pigpio daemon on loopback, for the real pigpio client. The stand-ins for smbus2 and RPi.GPIO use it too."""

import contextlib
import socket
import struct
from dataclasses import dataclass

from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import PWM_PINS

REQUEST = struct.Struct("<4I")
MODE, PULL, READ, WRITE, LEVELS, TICK, WATCH, UNWATCH, HARDWARE_PWM, NOTIFY = 0, 2, 3, 4, 10, 16, 19, 21, 86, 99
SOFTWARE_PWM, I2C_READ, I2C_WRITE = 1000, 1001, 1002  # the stand-ins' own
BAD_PIN, BAD_FREQUENCY, BAD_DUTY, UNKNOWN, NO_ANSWER = -95, -96, -97, -88, -83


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

    def serve(self, ready: list[socket.socket]) -> None:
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
                    client.out = client.out[link.send(client.out) :] if client.out else b""
            except OSError:
                del self.clients[link]
                link.close()

    def _hear(self, link: socket.socket, client: Client) -> None:
        data = link.recv(65536)
        if not data:
            raise ConnectionError
        client.heard += data
        while len(client.heard) >= 16 and len(client.heard) >= 16 + (request := REQUEST.unpack_from(client.heard))[3]:
            code, first, second, size = request
            if code == UNWATCH or (code < I2C_READ and "pigpio-gone" in self._rig.body.troubles):
                raise ConnectionError
            extra, client.heard = client.heard[16 : 16 + size], client.heard[16 + size :]
            result, more = (
                self._i2c(code, first, second, extra)
                if code >= I2C_READ
                else (self._obey(link, code, first, second, extra), b"")
            )
            client.out += REQUEST.pack(code, first, second, result % 2**32) + more

    def _obey(self, link: socket.socket, code: int, first: int, second: int, extra: bytes) -> int:
        board, duty = self._rig.board, int.from_bytes(extra, "little")
        if code == HARDWARE_PWM and first not in (12, 13, *PWM_PINS):
            return BAD_PIN
        if code in (HARDWARE_PWM, SOFTWARE_PWM):
            if second > 125_000_000 or duty > 1_000_000:
                return BAD_DUTY if duty > 1_000_000 else BAD_FREQUENCY
            board.pwm(first, duty / 1e6 if second else 0.0, second)
        elif code == WRITE:
            board.write(first, second)
        elif code == WATCH:
            for other, client in self.clients.items():
                client.watched = second if other.fileno() == first else client.watched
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
