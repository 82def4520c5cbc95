"""The guard's process. Commands come on its standard input, a socket, and reports go back on it, as lines of JSON.

It switches the motors off when it starts, when commands are late, and when its input ends.
"""

import contextlib
import json
import math
import os
import select
import socket
import sys
import time

from plumepilot_device.guard.logic import Guard
from plumepilot_device.guard.wiring import Pins, Wiring
from plumepilot_device.outcome import RobotFault

PASS = 0.02  # seconds between looks at the clock, the button and the encoders
LOOP = 0  # the file descriptor of the socket to the control loop


def open_pins(wiring: Wiring) -> Pins:
    if wiring.library == "pigpio":
        from plumepilot_device.guard.pigpio_pins import PigpioPins

        return PigpioPins(wiring)
    from plumepilot_device.guard.rpi_pins import KernelPins, RpiPins

    return KernelPins(wiring) if wiring.library == "kernel" else RpiPins(wiring)


def tell(**message: object) -> None:
    with contextlib.suppress(OSError):  # the loop is not reading, and must not hold the guard up
        os.write(LOOP, json.dumps(message).encode() + b"\n")


def serve(guard: Guard) -> None:
    """Carries out the newest command, again and again, until the loop's end of the socket closes."""
    number = 0
    sent_at = -math.inf
    duties = [0.0, 0.0]
    rest = b""
    while True:
        readable, _, _ = select.select([LOOP], [], [], PASS)
        if readable:
            try:
                data = os.read(LOOP, 65536)
            except ConnectionError:
                return
            if not data:
                return
            *lines, rest = (rest + data).split(b"\n")
            if lines:
                number, sent_at, *duties = json.loads(lines[-1])
        tell(number=number, report=guard.serve(duties, time.monotonic() - sent_at))


def serve_then_stop(guard: Guard) -> None:
    try:
        serve(guard)
    except Exception:
        with contextlib.suppress(Exception):  # the first error is the one to tell, and a second guard follows
            guard.stop()
        raise
    guard.stop()


def main(wiring: Wiring, claim: str) -> int:
    os.set_blocking(LOOP, False)
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0plumepilot-gpio-{claim}")  # a name that the kernel frees however its owner ends
        except OSError:
            tell(error="another run is using the GPIO pins; stop it first")
            return 0
        tell(pid=os.getpid())
        try:
            serve_then_stop(Guard(wiring, open_pins(wiring)))
        except Exception as error:
            tell(error=str(error) if isinstance(error, RobotFault) else f"the GPIO guard failed: {error!r}")
            return 1
        time.sleep(PASS)  # software PWM ends its period first, and would freeze in mid-pulse
    return 0


wiring_json, claim_name = sys.argv[1:]
status = main(Wiring(*json.loads(wiring_json)), claim_name)
# No clean-up at exit: it would turn outputs into floating inputs, and pigpio's thread spins once its daemon has gone.
os._exit(status)
