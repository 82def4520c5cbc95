"""The PWM map. A geared motor does not turn below a floor of duty, so commands are spread over the duties above it."""

from plumepilot_core.maths.arrays import Array, Namespace


def duty(xp: Namespace, command: Array, floor: Array) -> Array:
    """The signed duty for a command from -1 to 1. Zero is off; any other lies between the floor and 1."""
    return xp.sign(command) * (floor + (1 - floor) * xp.minimum(xp.abs(command), 1))


def command_for(xp: Namespace, speed: Array, floor_speed: Array, top_speed: Array) -> Array:
    """The command that comes nearest to a wheel's speed, given its speeds at the floor and at full duty."""
    share = (xp.abs(speed) - floor_speed) / (top_speed - floor_speed)
    share = xp.maximum(share, 1e-6)  # 0 would be off
    return xp.sign(speed) * xp.minimum(share, 1)


def pulse(xp: Namespace, speed: Array, floor_speed: Array, owed: Array) -> tuple[Array, Array]:
    """A wheel cannot turn slower than at the floor, so it runs at that speed for a share of the cycles.

    Gives this cycle's speed, and what is then owed.
    """
    slow = (speed != 0) & (abs(speed) < floor_speed)
    owed = owed + speed
    way = xp.sign(speed)
    now = xp.where(owed * way >= floor_speed / 2, way * floor_speed, 0)
    return xp.where(slow, now, speed), xp.where(slow, owed - now, 0)
