"""The paper's explorer: a network with two hidden layers, from the lidar's ten sectors to the two motors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from plumepilot_core.body import pwm
from plumepilot_core.body.chassis import Chassis
from plumepilot_core.explorers.follow import Follower
from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import SECTORS, points_of, pool

NEAREST = 0.1  # metres
FARTHEST = 12.0  # metres; a sector with no return is taken to be that far
LAYERS = ("layer1", "layer2", "layer3")

# Each maps metres into about -1 to 1. The paper's are scaled to that range; docs/explorer.md has their equations.
INPUTS: dict[str, Callable[[Namespace, Array], Array]] = {
    "inverse": lambda xp, x: 0.6 / x - 1,
    "sigmoid": lambda xp, x: 2 / (1 + xp.exp(0.55 - 8 * x)) - 1,
    "gentle": lambda xp, x: 4 / (1 + xp.exp(-0.55 * x)) - 3,
    "linear": lambda xp, x: 2 * xp.minimum(x, 1) - 1,
}
OUTPUTS = {"steering": ("forward", "turn"), "wheels": ("left", "right")}


class Design(NamedTuple):
    hidden: int = 10
    inputs: str = "inverse"
    outputs: str = "steering"

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """Of the weights: a row for each input and one for the bias, and a column for each unit."""
        sizes = SECTORS, self.hidden, self.hidden, 2
        return {name: (sizes[n] + 1, sizes[n + 1]) for n, name in enumerate(LAYERS)}


def activations(xp: Namespace, design: Design, params: Params, sectors: Sequence[Array]) -> list[Array]:
    """Of each layer."""
    scale = INPUTS[design.inputs]
    values = [scale(xp, xp.minimum(xp.maximum(metres, NEAREST), FARTHEST)) for metres in sectors]
    layers = []
    for name in LAYERS:
        weights = params[name]
        bias = weights[-1]
        # Written out as a sum, because each member of a population has weights of its own.
        values = xp.tanh(sum((values[n] * weights[n] for n in range(len(weights) - 1)), bias))
        layers.append(values)
    return layers


def infer(xp: Namespace, design: Design, params: Params, sectors: Sequence[Array]) -> Array:
    """The two outputs, from -1 to 1."""
    return activations(xp, design, params, sectors)[-1]


def command(xp: Namespace, design: Design, params: Params, chassis: Chassis, sectors: Array) -> tuple[Array, Array]:
    """The speed and turn rate that the motors give, once the outputs have passed the PWM map."""
    outputs = infer(xp, design, params, sectors)
    if design.outputs == "steering":
        forward, turn = outputs[0], outputs[1]
        left, right = forward - turn, forward + turn
    else:
        left, right = outputs[0], outputs[1]
    left_speed = chassis.top_speed * pwm.duty(xp, left, chassis.floor)
    right_speed = chassis.top_speed * pwm.duty(xp, right, chassis.floor)
    return chassis.limit(xp, (left_speed + right_speed) / 2, (right_speed - left_speed) / chassis.track)


class Network:
    """Steers by a network. A `bare` one gets no help in keeping the gate's clearance."""

    done = False

    def __init__(self, design: Design, params: Params, chassis: Chassis, bare: bool) -> None:
        self._design = design
        self._params = params
        self._chassis = chassis
        self._follower = None if bare else Follower(chassis, 1)

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        speed, turn = command(np, self._design, self._params, self._chassis, pool(ranges))
        if not self._follower:
            return float(speed), float(turn)
        # With no memory, it would ask for the same again for ever once the gate had refused it.
        points = points_of(ranges)
        away = 0
        if len(points):
            nearest = points[np.abs(points).argmin()]
            away = -np.sign(nearest)
        return self._follower.unblocked(points, float(speed), float(turn), complex(0.3 * away))
