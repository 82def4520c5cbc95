"""Noticing a gas sensor that is saturated or frozen. To a tracker, either looks like standing at a source."""

import math
from collections.abc import Sequence

from plumepilot_core.sensing.concentration import FULL_SCALE

FROZEN = 3  # equal readings in a row; a PMS7003 repeats a value for up to 2.3 s, so two mean nothing
# A stuck sensor is a fault once it has lasted this many metres of driving, and this many readings.
SATURATED_METRES, FROZEN_METRES, FEWEST_READINGS = 8.0, 3.0, 10
WITNESSES, NEAR = 3, 2.0  # live readings of odor that a source needs, within these metres of it
SMOKY = 2.0  # baselines; such a count is odor too, as thick haze leaves no room for a plume below full scale


class StuckGas:
    def __init__(self, baseline: float) -> None:
        self._baseline, self._level = baseline, math.nan
        self._place: Sequence[float] = ()
        self._equal, self._metres = 0, 0.0  # readings with the newest value, and the way driven between them
        self._ever = False
        self._witnesses: list[tuple[float, Sequence[float]]] = []  # each one's count and place

    @property
    def now(self) -> bool:
        """Whether the newest reading says nothing about its place. Clean air may well read the same everywhere."""
        return self._level >= FULL_SCALE or (self._equal >= FROZEN and self._level > self._baseline)

    def take(self, level: float, is_odor: bool, place: Sequence[float]) -> None:
        if level == self._level:
            self._equal, self._metres = self._equal + 1, self._metres + math.dist(place, self._place)
        else:
            self._equal, self._metres = 1, 0.0
            if (is_odor or level > SMOKY * self._baseline) and level < FULL_SCALE:
                self._witnesses.append((level, place))
        if self._equal == FROZEN:
            self._witnesses = [each for each in self._witnesses if each[0] != level]
        self._level, self._place = level, place
        self._ever |= self.now

    def bears_out(self, source: Sequence[float]) -> bool:
        """A real source that saturates the sensor also gives weaker readings all round it."""
        near = sum(math.dist(place, source) < NEAR for _, place in self._witnesses)
        return near >= WITNESSES or not self._ever

    @property
    def fault(self) -> str:
        if not self.now or self._equal < FEWEST_READINGS:
            return ""
        if self._level >= FULL_SCALE and self._metres > SATURATED_METRES:
            cure = "air the room or weaken the source; if the air is clean, check the sensor and its wiring"
            return f"the gas sensor has been saturated over {self._metres:.1f} m, which no plume explains; {cure}"
        if self._level < FULL_SCALE and self._metres > FROZEN_METRES:
            cure = "check its wiring, and switch it off and on"
            return f"the gas sensor is frozen: it has read {self._level:.0f} over {self._metres:.1f} m; {cure}"
        return ""
