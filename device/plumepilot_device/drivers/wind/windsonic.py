"""The Gill WindSonic."""

import math

import numpy as np

from plumepilot_core.maths.geometry import rotate
from plumepilot_device.drivers import QUIET_PERIODS, Port
from plumepilot_device.drivers.sections import WindSettings
from plumepilot_device.protocols import windsonic
from plumepilot_device.readings import CYCLE, Reading, Wind


class WindSonic:
    name = "wind sensor"

    def __init__(self, port: Port, settings: WindSettings) -> None:
        self.port = port
        self.settings = settings
        self._rest = b""
        self.quiet_after = QUIET_PERIODS / settings.rate
        self.ready_within = 6 + self.quiet_after  # it is silent for 5 s after power-on
        self._silence = (
            f"check its power, its cable on {port.path}, and 'wind.baud', 'wind.rate' and 'wind.polled'. "
            "Options 2 and 3 come set to RS-422, which an RS-232 adapter cannot hear"
        )
        self.trouble = self._silence
        self._asked_at = -math.inf

    def poll(self, now: float) -> list[Reading]:
        lines, self._rest = windsonic.decode(self._rest + self.port.read(now))
        if self.settings.polled and now - self._asked_at > 1 / self.settings.rate - CYCLE / 2:
            # The ? that enables polling is sent each time, in case the sensor has restarted.
            self.port.write(b"?" + self.settings.node.upper().encode())
            self._asked_at = now
        if not lines:
            return []
        newest = lines[-1]
        if newest.x is None or newest.y is None:
            self.trouble = f"{newest.fault}; check that nothing stands between its transducers"
            return []
        self.trouble = self._silence
        leftwards = -newest.y if self.settings.mirrored else newest.y
        x, y = rotate(np, newest.x, leftwards, math.radians(self.settings.angle))
        return [Wind(now, float(x), float(y))]

    def close(self) -> None:
        self.port.close()
