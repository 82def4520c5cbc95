"""Stopping a robot from outside: on the same machine, or over the link."""

import contextlib
import errno
import hashlib
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from plumepilot_device.config.schema import LinkSettings
from plumepilot_device.link.channel import Address, Channel, new_name, open_channel
from plumepilot_device.link.packets import Message
from plumepilot_device.outcome import RobotFault

REASON = "`plumepilot stop`"
STOP_SECONDS = 2.0  # how long a stop is sent for, until it is answered
REPEAT = 0.02  # seconds between its copies
REMEMBERED = 1000  # stops


def answer_stop(
    channel: Channel, seen: dict[str, bool], message: Message, sender: Address, stop: Callable[[], bool]
) -> None:
    """`stop` says whether there was a run. It counts however late it is, but once, so a recording ends no later run."""
    name = message["name"]
    if name not in seen:
        seen[name] = stop()
    channel.send(sender, kind="stopped", name=name, running=seen[name])
    if len(seen) > REMEMBERED:
        del seen[next(iter(seen))]


def _name(config: Path) -> str:
    """In Linux's abstract sockets, which need no disk and end with their owner."""
    return "\0plumepilot-run-" + hashlib.sha256(os.fsencode(config.resolve())).hexdigest()[:32]


@contextlib.contextmanager
def _local_listener(config: Path) -> Iterator[socket.socket | None]:
    """The socket that `stop_local` sends to. Only Linux has one."""
    if sys.platform != "linux":
        yield None
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local:
        try:
            local.bind(_name(config))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise RobotFault(f"a run with {config} is going on already; stop it first") from error
            raise
        local.setblocking(False)
        yield local


@contextlib.contextmanager
def hearing_stops(config: Path, channel: Channel | None) -> Iterator[Callable[[], str]]:
    """For a run that listens for nothing else. Gives a function that says why it must stop, if it must."""
    seen: dict[str, bool] = {}
    with _local_listener(config) as local:

        def reason() -> str:
            if channel:
                for message, sender in channel.receive():
                    if message["kind"] == "stop":
                        answer_stop(channel, seen, message, sender, lambda: True)
            with contextlib.suppress(BlockingIOError):
                if local and local.recv(16):
                    return REASON
            return REASON if seen else ""

        yield reason


def stop_local(config: Path) -> bool:
    """True if a run on this machine was told to stop."""
    if sys.platform != "linux":
        return False
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local:
        try:
            local.sendto(b"stop", socket.MSG_DONTWAIT, _name(config))
        except BlockingIOError:
            return True  # it is suspended, and has been told many times
        except ConnectionRefusedError:
            return False
    return True


def stop_robot(config: Path, link: LinkSettings | None) -> tuple[bool, str]:
    """Whether a run was stopped, and the words for it."""
    here = stop_local(config)
    if here and not (link and link.remote):
        return True, "Stopped the run on this machine."
    if not link:
        raise RobotFault(f"no run with {config} is going on here, and it has no [link] to another machine")
    was_running = _stop_over_link(link)
    if here or was_running:
        return True, f"The robot at {link.address} has stopped."
    return False, f"The bridge at {link.address} knows of no run. If the robot is moving, press its stop button."


def _stop_over_link(link: LinkSettings) -> bool:
    """Whether the robot had a run."""
    address = (link.address, link.port)
    name = new_name()
    with contextlib.closing(open_channel(link, listen=False)) as channel:
        for _ in range(round(STOP_SECONDS / REPEAT)):
            channel.send(address, kind="stop", name=name)
            time.sleep(REPEAT)
            for message, _ in channel.receive():
                if message["kind"] == "stopped" and message["name"] == name:
                    return message["running"]
    raise RobotFault(
        f"no answer from {link.address}: nothing is running there, or the network or the key is wrong. "
        "If the robot is moving, press its stop button"
    )
