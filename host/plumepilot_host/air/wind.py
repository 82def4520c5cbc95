"""Wind fields, each as the air's velocity on one grid over the area: [trials, times, 2, NODES * NODES]."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.maths.arrays import Array, Namespace
from plumepilot_host.scenarios.draw_plume import Values
from plumepilot_host.scenarios.plume import Scenario

NODES = 9  # along each side of the grid
WAVES = 24  # that add up to the gusts
SHIFT_SECONDS = 2.0  # how long the mean wind takes to turn
# The paper's wind, with the diffusivity and damping of its released script.
FARRELL_NODES = 21  # along each side
FARRELL_SIZE = 100.0  # metres
FARRELL_DIFFUSIVITY = 5.0  # m2/s
FARRELL_DAMPING = 0.1  # as a share of critical damping
FARRELL_WARM_UP = 20.0  # seconds before a trial at which that script starts the noise, from rest


def corners(xp: Namespace, x: Array, y: Array, box: Array, shape: tuple[int, int]) -> list[tuple[Array, Array]]:
    """The four nodes round each point and their bilinear weights. Beyond the box the edge's values hold."""
    nx, ny = shape
    fx = xp.clip((x - box[0]) * ((nx - 1) / (box[1] - box[0])), 0, nx - 1.0001)
    fy = xp.clip((y - box[2]) * ((ny - 1) / (box[3] - box[2])), 0, ny - 1.0001)
    i, j = fx.astype(xp.int32), fy.astype(xp.int32)
    share_x, share_y = fx - i, fy - j
    node = i * ny + j
    return [
        (node, (1 - share_x) * (1 - share_y)),
        (node + 1, (1 - share_x) * share_y),
        (node + ny, share_x * (1 - share_y)),
        (node + ny + 1, share_x * share_y),
    ]


def pick(values: Array, index: Array) -> Array:
    """values[index], without the range checks that would double its cost."""
    return values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def wind_field(scenario: Scenario, values: Values, randoms: list[np.random.Generator], times: np.ndarray) -> Array:
    """The wind of each trial, by the scenario's model."""
    shares = np.linspace(0, 1, NODES)
    x, y = (grid.ravel() for grid in np.meshgrid(shares, shares, indexing="ij"))
    width, depth = np.ptp(scenario.area.x), np.ptp(scenario.area.y)
    wind = {name.removeprefix("wind."): value for name, value in values.items() if name.startswith("wind.")}
    if scenario.wind.model == "farrell":
        kicks = np.array([random.normal(size=(len(times), 2, 2, 2)) for random in randoms])
        kicks[:, times < -FARRELL_WARM_UP] = 0
        at_x = x * width
        at_y = (y - 0.5) * depth + FARRELL_SIZE / 2
        return _farrell(wind, kicks, times, at_x, at_y)
    draws = np.array([random.random((4, WAVES)) for random in randoms])
    if scenario.wind.model == "waves":
        return _waves(wind, draws, times, x * width, y * depth, None)
    # One eddy fills the room and runs along its walls; its root mean square speed is 1.
    eddy = np.stack([np.sin(np.pi * x) * np.cos(np.pi * y) / depth, -np.cos(np.pi * x) * np.sin(np.pi * y) / width])
    return _waves(wind, draws, times, x * width, y * depth, eddy * 2 / np.hypot(1 / width, 1 / depth))


def _mean_wind(wind: Values, times: Array) -> Array:
    turned = jnp.clip((times - wind["shift_time"]) / SHIFT_SECONDS, 0, 1)
    angle = jnp.radians(wind["direction"] + wind["shift"] * turned)
    return wind["speed"] * jnp.stack([jnp.cos(angle), jnp.sin(angle)], axis=1)


@jax.jit
def shear_waves(wind: Values, draws: Array, times: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Gusts that are free of divergence, and equally strong everywhere and in each component.

    They are the product of swings, [times, 2 WAVES], and shapes, [2 WAVES, 2, points].
    """
    direction = (jnp.arange(WAVES) + draws[0]) * (math.tau / WAVES)
    wavenumber = math.tau / wind["wavelength"] * 2 ** (2 * draws[1] - 1)
    frequency = math.tau / wind["period"] * 2 ** (2 * draws[2] - 1)
    phase = wavenumber[:, None] * (jnp.cos(direction)[:, None] * x + jnp.sin(direction)[:, None] * y)
    across = jnp.stack([-jnp.sin(direction), jnp.cos(direction)], axis=1)[..., None]
    shapes = jnp.concatenate([across * jnp.cos(phase)[:, None], across * jnp.sin(phase)[:, None]])
    clock = times[:, None] * frequency + math.tau * draws[3]
    swings = jnp.concatenate([jnp.cos(clock), jnp.sin(clock)], axis=1)
    return swings * (wind["gusts"] * wind["speed"] * 2 / WAVES**0.5), shapes


@jax.jit
@partial(jax.vmap, in_axes=(0, 0, None, None, None, None))
def _waves(wind: Values, draws: Array, times: Array, x: Array, y: Array, eddy: Array) -> Array:
    swings, shapes = shear_waves(wind, draws, times, x, y)
    gusts = jnp.tensordot(swings, shapes, 1)
    if eddy is None:
        return gusts + _mean_wind(wind, times)[..., None]
    return gusts + wind["speed"] * wind["spin"] * eddy


@jax.jit
@partial(jax.vmap, in_axes=(0, 0, None, None, None))
def _farrell(wind: Values, kicks: Array, times: Array, x: Array, y: Array) -> Array:
    """Farrell et al.'s wind: coloured noise at four corners drives an advection-diffusion equation."""
    dt = times[1] - times[0]
    spacing = FARRELL_SIZE / (FARRELL_NODES - 1)
    omega = math.tau / wind["period"]
    spread = wind["gusts"] * wind["speed"]
    kick = spread * jnp.sqrt(4 * FARRELL_DAMPING * omega**3 * dt)  # gives the corners that standard deviation
    share = np.linspace(0, 1, FARRELL_NODES)
    ends = np.stack([1 - share, share])
    inner = np.pad(np.ones((FARRELL_NODES - 2,) * 2, bool), 1)
    around = corners(jnp, x, y, (0, FARRELL_SIZE, 0, FARRELL_SIZE), (FARRELL_NODES, FARRELL_NODES))

    def between_corners(noise: Array, mean: Array) -> Array:
        blend = sum(noise[:, a, b, None, None] * np.outer(ends[a], ends[b]) for a in (0, 1) for b in (0, 1))
        return mean[:, None, None] + blend

    def step(state: tuple[Array, ...], inputs: tuple[Array, Array]) -> tuple[tuple[Array, ...], Array]:
        field, noise, rate = state
        draw, mean = inputs
        rate += dt * (-2 * FARRELL_DAMPING * omega * rate - omega**2 * noise) + kick * draw
        noise += dt * rate
        padded = jnp.pad(field, ((0, 0), (1, 1), (1, 1)))
        east, west = padded[:, 2:, 1:-1], padded[:, :-2, 1:-1]
        north, south = padded[:, 1:-1, 2:], padded[:, 1:-1, :-2]
        carried = (field[0] * (east - west) + field[1] * (north - south)) / (2 * spacing)
        spreading = FARRELL_DIFFUSIVITY * (east + west + north + south - 4 * field) / spacing**2
        after = jnp.where(inner, field + dt * (spreading - carried), between_corners(noise, mean))
        return (after, noise, rate), sum(field.reshape(2, -1)[:, node] * weight for node, weight in around)

    mean = _mean_wind(wind, times)
    rest = jnp.zeros((2, 2, 2))
    _, fields = jax.lax.scan(step, (between_corners(rest, mean[0]), rest, rest), (kicks, mean))
    return fields
