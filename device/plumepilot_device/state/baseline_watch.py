"""Noticing that clean air no longer reads as it did when the baseline was set."""

import statistics

READINGS = 5
FALLEN = 0.7  # of the clean-air count


class BaselineWatch:
    def __init__(self, baseline: float, clean: float) -> None:
        self._baseline = baseline
        self._clean = clean
        self._levels: list[float] = []
        self._first = True
        self._told = False

    def notice(self, level: float) -> str:
        """Takes each count of a run. Gives a warning, once for each way."""
        self._levels = [*self._levels, level][-READINGS:]
        if len(self._levels) < READINGS:
            return ""
        first = self._first
        self._first = False
        usual = statistics.median(self._levels)
        if first and min(self._levels) > self._baseline:
            cause = "Either the robot began in the smoke, or clean air has drifted up"
            return f"The count, about {usual:.0f}, has not been below the baseline of {self._baseline:.0f}. {cause}."
        if usual < FALLEN * self._clean and not self._told:
            self._told = True
            cause = "Clean air has drifted down, so faint odor will be missed; run `calibrate baseline` again"
            return f"The count, about {usual:.0f}, is far below the baseline of {self._baseline:.0f}. {cause}."
        return ""
