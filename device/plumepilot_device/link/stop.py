"""Stopping a robot from outside: over the link, or on the same machine by a signal."""

import contextlib
import os
import signal
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from plumepilot_core.link import Message
from plumepilot_device.config import LinkSettings
from plumepilot_device.faults import RobotFault
from plumepilot_device.link.channel import Address, Channel, new_name, open_channel

REASON = "`plumepilot stop`"
LOCK = ".running"
STOP_SECONDS, REPEAT = 2.0, 0.02  # how long a stop is sent for, and how often, until it is answered


class Stops:
    """A stop counts however late it is, but only once, so that a recording of one cannot end a later run."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._seen = channel, deque[str](maxlen=1000)

    def is_new(self, message: Message, sender: Address) -> bool:
        if message["kind"] != "stop":
            return False
        self._channel.send(sender, kind="stopped", name=message["name"])
        if new := message["name"] not in self._seen:
            self._seen.append(message["name"])
        return new

    def reason(self) -> str:
        """For a run that listens for nothing else."""
        return REASON if any(self.is_new(*each) for each in self._channel.receive()) else ""


@contextlib.contextmanager
def known_as_running(logs: Path) -> Iterator[None]:
    """Holds a lock beside the logs, which says where to send a signal. The system frees it when the process ends."""
    import fcntl

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a second run fails on the devices, and a bad folder on the log
            logs.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context((logs / LOCK).open("ab", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            file.write(str(os.getpid()).encode())
        yield


def stop_local(logs: Path) -> bool:
    """True if a run on this machine was told to stop."""
    if os.name != "posix" or not (logs / LOCK).exists():
        return False
    import fcntl

    with (logs / LOCK).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            if (pid := file.read()).isdigit():
                os.kill(int(pid), signal.SIGUSR1)
                return True
    return False


def stop_robot(logs: Path, link: LinkSettings | None) -> str:
    """Says what was stopped."""
    if stop_local(logs) and not (link and link.remote):
        return "Stopped the run on this machine."
    if not link:
        raise RobotFault("no run with this configuration is going on here, and it has no [link] to another machine")
    address, name = (link.address, link.port), new_name()
    with contextlib.closing(open_channel(link, listen=False)) as channel:
        for _ in range(round(STOP_SECONDS / REPEAT)):
            channel.send(address, kind="stop", name=name)
            time.sleep(REPEAT)
            if any(message == {"kind": "stopped", "name": name} for message, _ in channel.receive()):
                return f"The robot at {address[0]} has stopped."
    raise RobotFault(
        f"no answer from {address[0]}: nothing is running there, or the network or the key is wrong. "
        "If the robot is moving, press its stop button"
    )
