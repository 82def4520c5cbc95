"""The Plantower PMS7003."""

import math

from plumepilot_device.drivers import Port
from plumepilot_device.protocols import pms7003
from plumepilot_device.readings import Gas, Reading

WARM_UP = 30.0  # the fan's, after waking
SILENCE = 2.5  # frames come about once a second, and at least every 2.3 s
FILTERED_AIR = 100  # from this count, the next may truly be 0


class Pms7003:
    name, gives = "gas sensor", Gas
    quiet_after, ready_within = SILENCE, WARM_UP + 4 * SILENCE

    def __init__(self, port: Port) -> None:
        self.port, self._rest = port, b""
        self._silence = f"check its power, and its cable on {port.path}"
        self.trouble = self._silence
        self._heard_at: float | None = None
        self._woken = False
        self._warm_at = -math.inf
        self._last_count = math.inf

    def poll(self, now: float) -> list[Reading]:
        frames, self._rest = pms7003.decode(self._rest + self.port.read(now))
        self._heard_at = now if frames or self._heard_at is None else self._heard_at
        if now - self._heard_at > SILENCE:
            # An earlier program may have left it passive or asleep. Passive is tried first, as it needs no warm-up.
            self.port.write(pms7003.WAKE if self._woken else pms7003.ACTIVE)
            if self._woken and self._last_count == math.inf:
                self._warm_at = now + WARM_UP
            self._heard_at, self._woken, self.trouble = now, not self._woken, self._silence
        if not frames:
            return []

        self._woken, newest = False, frames[-1]
        # A sensor that has just started sends zeros, which must not pass for clean air.
        if newest.count_0_3 == 0 and self._last_count > FILTERED_AIR:
            self._warm_at = now + WARM_UP
        self._last_count = newest.count_0_3
        if now < self._warm_at:
            self.trouble = f"it is warming up, which takes {WARM_UP:.0f} s"
            return []
        self.trouble = self._silence
        return [Gas(now, newest.count_0_3, newest.saturated)]

    def close(self) -> None:
        self.port.close()
