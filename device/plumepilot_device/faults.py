"""The error that stops a robot."""


class RobotFault(Exception):
    """The hardware is not as a run needs it. The message names the cause and, where there is one, the cure."""
