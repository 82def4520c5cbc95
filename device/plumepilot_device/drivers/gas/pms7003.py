"""The Plantower PMS7003."""

import math

from plumepilot_device.drivers import Port
from plumepilot_device.drivers.sections import GasSettings
from plumepilot_device.protocols import pms7003
from plumepilot_device.readings import CYCLE, Gas, Reading

WARM_UP = 30.0  # seconds: the fan's, after waking
SILENCE = 2.5  # seconds; frames come about once a second, and at least every 2.3 s
FILTERED_AIR = 100  # from this count, the next may truly be 0


class Pms7003:
    name = "gas sensor"
    quiet_after = SILENCE
    ready_within = WARM_UP + 4 * SILENCE

    def __init__(self, port: Port, settings: GasSettings) -> None:
        self.port = port
        self._passive = settings.passive
        self._rest = b""
        self._silence = f"check its power, and its cable on {port.path}"
        self.trouble = self._silence
        self._heard_at: float | None = None
        self._wake_next = False  # whether the mode has been tried, so that the next try is to wake it
        self._suspect = False  # whether its count fell to 0 from smoke, and has stayed there
        self.warm_at = -math.inf
        self._asked_at = -math.inf
        self._last: pms7003.DustFrame | None = None
        if settings.passive:
            port.write(pms7003.PASSIVE)

    def poll(self, now: float) -> list[Reading]:
        frames, self._rest = pms7003.decode(self._rest + self.port.read(now))
        if frames or self._heard_at is None:
            self._heard_at = now
        if now - self._heard_at > SILENCE:
            self._rouse(now)
        elif self._passive and now - self._asked_at > 1 - CYCLE / 2:
            self.port.write(pms7003.READ)
            self._asked_at = now
        return self._read(now, frames[-1]) if frames else []

    def _read(self, now: float, newest: pms7003.DustFrame) -> list[Reading]:
        """The frame as a reading, unless it is not to be trusted."""
        self._wake_next = False
        before = self._last
        self._last = newest
        # A sensor that has just started sends zeros, which must not pass for clean air.
        if newest.count_0_3 == 0 and (before is None or before.count_0_3 > FILTERED_AIR):
            self.warm_at = now + WARM_UP
            self._suspect = before is not None
        if newest.count_0_3 != 0:
            self._suspect = False
        if now < self.warm_at:
            self.trouble = f"it is warming up, which takes {WARM_UP:.0f} s"
            return []
        if self._suspect:
            self.trouble = "its count fell to 0 and stays there; check that its fan turns"
            return []
        self.trouble = self._silence
        return [Gas(now, newest.count_0_3, saturated=newest.saturated, repeat=newest == before)]

    def _rouse(self, now: float) -> None:
        """An earlier program may have left it in the other mode, or asleep. The mode is tried first: it is quicker."""
        if self._wake_next:
            self.port.write(pms7003.WAKE)
            if self._last is None:
                self.warm_at = now + WARM_UP
        else:
            self.port.write(pms7003.PASSIVE if self._passive else pms7003.ACTIVE)
        self._wake_next = not self._wake_next
        self._heard_at = now
        self.trouble = self._silence

    def close(self) -> None:
        if self._passive:
            self.port.write(pms7003.ACTIVE)  # as the next program will expect it
        self.port.close()
