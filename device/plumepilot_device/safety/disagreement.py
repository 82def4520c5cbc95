"""Noticing that the lidar and the wheels tell of different ways. One is wrong, so the fence cannot be trusted."""

LIMIT = 0.12  # metres of difference, beyond what odometry may err by
MEASURED = 0.12  # the share of a distance that it may err by, with encoders
RECKONED = 0.6  # and without
TURNING = 0.03  # metres more for each radian
FAULT = (
    "the lidar and the wheels disagree about how far the robot has driven; check that the wheels grip, that nothing "
    "large moves along with the robot, and 'lidar.angle'. 'lidar.locate = false' trusts the wheels alone"
)


class Disagreement:
    def __init__(self, encoders: bool, track: float) -> None:
        self._share = MEASURED if encoders else RECKONED
        self._track = track
        self._ahead = 0.0  # metres of corrections forwards that are not forgiven
        self._behind = 0.0  # and backwards

    def forgive(self, left: float, right: float) -> None:
        """The wheels have rolled so much further."""
        allowed = self._share * abs(left + right) / 2 + TURNING * abs(right - left) / self._track
        self._ahead -= allowed
        self._behind -= allowed

    def judge(self, correction: float) -> str:
        """Gives the fault, if there is one, once the lidar has moved the robot forwards by this much."""
        self._ahead = max(self._ahead + correction, 0)
        self._behind = max(self._behind - correction, 0)
        return FAULT if max(self._ahead, self._behind) > LIMIT else ""
