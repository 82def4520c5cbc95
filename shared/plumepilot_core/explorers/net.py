"""The paper's explorer: a network with two hidden layers, from the lidar's ten sectors to the two motors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from plumepilot_core.body import pwm
from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.navigation.scans import SECTORS

NEAREST, FARTHEST = 0.1, 12.0  # metres; a sector with no return is taken to be that far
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
    layers, values = [], [INPUTS[design.inputs](xp, xp.minimum(xp.maximum(x, NEAREST), FARTHEST)) for x in sectors]
    for name in LAYERS:
        weights = params[name]
        # Written out as a sum, because each member of a population has weights of its own.
        values = xp.tanh(sum((values[n] * weights[n] for n in range(len(weights) - 1)), weights[-1]))
        layers.append(values)
    return layers


def infer(xp: Namespace, design: Design, params: Params, sectors: Sequence[Array]) -> Array:
    """The two outputs, from -1 to 1."""
    return activations(xp, design, params, sectors)[-1]


def command(xp: Namespace, design: Design, params: Params, chassis: Chassis, sectors: Array) -> tuple[Array, Array]:
    """The speed and turn rate that the motors give, once the outputs have passed the PWM map."""
    outputs = infer(xp, design, params, sectors)
    left, right = outputs[0], outputs[1]
    if design.outputs == "steering":
        left, right = left - right, left + right
    left, right = (chassis.top_speed * pwm.duty(xp, wheel, chassis.floor) for wheel in (left, right))
    return chassis.limit(xp, (left + right) / 2, (right - left) / chassis.track)
