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


def open_pins(wiring: Wiring) -> Pins:
    if wiring.library == "pigpio":
        from plumepilot_device.guard.pigpio_pins import PigpioPins

        return PigpioPins(wiring)
    from plumepilot_device.guard.rpi_pins import KernelPins, RpiPins

    return KernelPins(wiring) if wiring.library == "kernel" else RpiPins(wiring)


def tell(**message: object) -> None:
    with contextlib.suppress(OSError):  # the loop is not reading, and must not hold the guard up
        os.write(0, json.dumps(message).encode() + b"\n")


def serve(guard: Guard) -> None:
    number, sent_at, duties, rest = 0, -math.inf, [0.0, 0.0], b""
    while True:
        if select.select([0], [], [], PASS)[0]:
            try:
                data = os.read(0, 65536)
            except ConnectionError:
                return
            if not data:
                return
            *lines, rest = (rest + data).split(b"\n")
            if lines:
                number, sent_at, *duties = json.loads(lines[-1])
        tell(number=number, report=guard.serve(duties, time.monotonic() - sent_at))


def main(wiring: Wiring, claim: str) -> int:
    os.set_blocking(0, False)
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0plumepilot-gpio-{claim}")  # a name that the kernel frees however its owner ends
        except OSError:
            tell(error="another run is using the GPIO pins; stop it first")
            return 0
        tell(pid=os.getpid())
        try:
            guard = Guard(wiring, open_pins(wiring))
            try:
                serve(guard)
            except Exception:
                with contextlib.suppress(Exception):  # the first error is the one to tell, and a second guard follows
                    guard.stop()
                raise
            guard.stop()
        except Exception as error:
            tell(error=str(error) if isinstance(error, RobotFault) else f"the GPIO guard failed: {error!r}")
            return 1
        time.sleep(PASS)  # software PWM ends its period first, and would freeze in mid-pulse
    return 0


# No clean-up at exit: it would turn outputs into floating inputs, and pigpio's thread spins once its daemon has gone.
os._exit(main(Wiring(*json.loads(sys.argv[1])), sys.argv[2]))
