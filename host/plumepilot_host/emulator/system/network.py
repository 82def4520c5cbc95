"""A network that loses, delays and reorders datagrams, as the injected faults say."""

import contextlib
import heapq
import itertools
import socket
from collections.abc import Callable, Collection

import numpy as np

LOSS = 0.2  # the share of the datagrams on a poor link, each way
DELAY = (0.05, 0.15)  # seconds, likewise
LOOPBACK = "127.0.0.1"


class Network:
    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng([seed, 1])
        self._count = itertools.count()  # keeps the order of those that are due together
        self._flying: list[tuple[float, int, Callable[[], object]]] = []

    def carry(self, now: float, troubles: Collection[str], deliver: Callable[[], object]) -> None:
        poor = "link-poor" in troubles
        if "link-lost" in troubles or (poor and self._random.random() < LOSS):
            return
        delay = self._random.uniform(*DELAY)  # drawn on a good link too; a seed's faults depend on that
        heapq.heappush(self._flying, (now + delay if poor else now, next(self._count), deliver))

    def land(self, now: float) -> None:
        while self._flying and self._flying[0][0] <= now:
            _, _, deliver = heapq.heappop(self._flying)
            with contextlib.suppress(OSError):
                deliver()


def loopback_socket() -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind((LOOPBACK, 0))
    udp.setblocking(False)
    return udp


class Relay:
    """That network between real sockets on loopback. PCs send to `port`, and the bridge listens on `bridge_port`."""

    MOST_PCS = 50

    def __init__(self, seed: int) -> None:
        self._network = Network(seed)
        self._front = loopback_socket()
        self.port = self._front.getsockname()[1]
        self._backs: dict[tuple[str, int], socket.socket] = {}  # one for each sender, so that answers find their way
        with loopback_socket() as spare:
            self.bridge_port = spare.getsockname()[1]

    @property
    def sockets(self) -> list[socket.socket]:
        return [self._front, *self._backs.values()]

    def serve(self, now: float, troubles: Collection[str]) -> None:
        def carry(by: socket.socket, packet: bytes, to: tuple[str, int]) -> None:
            self._network.carry(now, troubles, lambda: by.sendto(packet, to))

        with contextlib.suppress(OSError):
            while True:
                packet, sender = self._front.recvfrom(65536)
                # It is put last, so that the first is the one that has been quiet the longest.
                self._backs[sender] = self._backs.pop(sender) if sender in self._backs else loopback_socket()
                carry(self._backs[sender], packet, (LOOPBACK, self.bridge_port))
                if len(self._backs) > self.MOST_PCS:
                    self._backs.pop(next(iter(self._backs))).close()
        for sender, back in self._backs.items():
            with contextlib.suppress(OSError):
                while True:
                    carry(self._front, back.recv(65536), sender)
        self._network.land(now)

    def close(self) -> None:
        for each in self.sockets:
            each.close()
