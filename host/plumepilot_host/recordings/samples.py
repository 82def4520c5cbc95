"""The gas readings of a run log, with their places and winds."""

import numpy as np

from plumepilot_device.run_log import Run


def readings_of(run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places, counts and winds, one a second. A count belongs to where the robot was one lag of the sensor earlier."""
    rows = [(s["time"], *s["pose"][:2], s["level"], *s["wind"]) for s in run.states if s["level"] > 0]
    time, x, y, level, u, v = np.array(rows, float).reshape(-1, 6).T
    kept, gas = np.unique(time // 1, return_index=True)[1], run.config.gas
    if not gas or not len(kept):
        return np.empty(0, complex), np.empty(0), np.empty(0, complex)
    then = time[kept] - gas.lag
    return np.interp(then, time, x + 1j * y), level[kept], np.interp(then, time, u + 1j * v)
