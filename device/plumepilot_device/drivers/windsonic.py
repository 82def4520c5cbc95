"""The Gill WindSonic."""

import math

import numpy as np

from plumepilot_core.geometry import rotate
from plumepilot_device.config import WindSettings
from plumepilot_device.drivers import Port
from plumepilot_device.protocols import windsonic
from plumepilot_device.readings import Reading, Wind


class WindSonic:
    name, gives = "wind sensor", Wind

    def __init__(self, port: Port, settings: WindSettings) -> None:
        self.port, self.settings, self._rest = port, settings, b""
        self.quiet_after = 2.5 / settings.rate
        self.ready_within = 6 + self.quiet_after  # it is silent for 5 s after power-on
        self._silence = f"check its power, its cable on {port.path}, and 'wind.baud' and 'wind.rate'"
        self.trouble = self._silence

    def poll(self, now: float) -> list[Reading]:
        lines, self._rest = windsonic.decode(self._rest + self.port.read(now))
        if not lines:
            return []
        newest = lines[-1]
        if newest.x is None or newest.y is None:
            self.trouble = f"{newest.fault}; check that nothing stands between its transducers"
            return []
        self.trouble = self._silence
        x, y = rotate(np, newest.x, newest.y, math.radians(self.settings.angle))
        return [Wind(now, float(x), float(y))]

    def close(self) -> None:
        self.port.close()
