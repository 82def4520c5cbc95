"""The asteroid pilot: geometry that turns the game's state into inputs, and four TSK systems that decide.

Places and velocities are x + iy, in the game's pixels and seconds. Asteroids and the ship wrap round; bullets do not.
"""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from plumepilot_core.rules.table import RuleTable, plain_layout
from plumepilot_core.rules.variables import Variable

BULLET_SPEED = 800.0  # pixels a second
SHIP_RADIUS = 20.0  # pixels
FRAME = 1 / 30  # seconds
TURN_RATE = 180.0  # degrees a second
NEVER = 4.0  # seconds, beyond which a collision is no threat
SIZE = 8.0  # pixels of radius for each step of size

IMPACT = Variable(
    "impact", 0, NEVER, "s", "time until it meets the ship", "a collision is imminent|close|later|remote|not in sight"
)
SHIELD = Variable(
    "shield", 0, 3, "s", "safety that is left after a crash; firing ends it", "the shield is down|fading|up"
)
TARGET = (
    Variable(
        "swing", 0, 180, "degrees", "turn that is needed to lead it", "the turn to it is nil|short|wide|long|full"
    ),
    Variable("flight", 0, 1, "s", "a bullet's time to it", "it is near|midway|far"),
    IMPACT,
    Variable("size", 1, 4, "", "its size", "it is tiny|small|large|huge"),
    Variable(
        "spare", -1, 1, "", "1 if no bullet is on its way to it; -1 if enough are", "it is doomed|under fire|untouched"
    ),
)
TURN = (
    Variable(
        "error",
        -180,
        180,
        "degrees",
        "from the heading to the target's lead",
        "the target is far right|right|ahead|left|far left",
    ),
)
FIRE = (
    Variable(
        "miss",
        0,
        3,
        "radii",
        "by which a shot would miss the best asteroid that is not doomed",
        "a shot is true|grazing|wide|hopeless",
    ),
    SHIELD,
    IMPACT,
)
THRUST = (
    IMPACT,
    Variable("bearing", -1, 1, "", "cosine from the heading to the first threat", "the threat is behind|abeam|ahead"),
    Variable("speed", -240, 240, "pixels a second", "along the heading", "the ship is reversing|still|advancing"),
    SHIELD,
)
LAYOUTS = {
    name: plain_layout(inputs, (output,), 50)
    for name, inputs, output in (
        ("target", TARGET, Variable("worth", -3, 3, "", "the asteroid with the most is aimed at", "it is worth {}")),
        ("turn", TURN, Variable("rate", -180, 180, "degrees a second", "to the left", "turn at {} degrees a second")),
        ("fire", FIRE, Variable("urge", -1, 1, "", "it fires above 0", "the urge to fire is {}")),
        ("thrust", THRUST, Variable("thrust", -480, 480, "pixels a second squared", "forwards", "thrust by {}")),
    )
}


class View(NamedTuple):
    """What the game shows a controller."""

    place: complex
    speed: float
    heading: float  # degrees
    shield: float
    can_fire: bool
    size: complex  # of the map
    asteroids: np.ndarray  # [3, n]: places, velocities and radii
    bullets: np.ndarray  # [2, n]


def _wrapped(points: np.ndarray, size: complex) -> np.ndarray:
    return points.real % size.real + 1j * (points.imag % size.imag)


def _on_map(points: np.ndarray, size: complex) -> np.ndarray:
    return (np.abs(points.real - size.real / 2) < size.real / 2) & (np.abs(points.imag - size.imag / 2) < size.imag / 2)


def passing(offsets: np.ndarray, velocities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When each comes nearest, and how near."""
    ratio = offsets / (velocities + 1e-9)
    return -ratio.real, np.abs(ratio.imag * velocities)


def lead(offsets: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """The time in which a bullet meets each."""
    closing = (offsets * velocities.conj()).real
    speeds = np.minimum(np.abs(velocities), 0.9 * BULLET_SPEED)
    slower = BULLET_SPEED**2 - speeds**2
    return (closing + np.sqrt(closing**2 + slower * np.abs(offsets) ** 2)) / slower


def _impacts(
    view: View, places: np.ndarray, velocities: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The time until each meets the ship, and its offset by the shortest way round."""
    offsets = _wrapped(places - view.place + view.size / 2, view.size) - view.size / 2
    closing = velocities - cmath.rect(view.speed, math.radians(view.heading))
    reach = radii + SHIP_RADIUS + 4
    time, gap = passing(offsets, closing)
    half_chord = np.sqrt(np.maximum(reach**2 - gap**2, 0))
    half_time = half_chord / (np.abs(closing) + 1e-9)  # half of the time for which they touch
    meets = (gap < reach) & (time + half_time > 0)
    first_touch = np.clip(time - half_time, 0, NEVER)
    return np.where(meets, first_touch, NEVER), offsets


def _spare(view: View, places: np.ndarray, velocities: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """One bullet ends the smallest. A larger one splits where it is hit, so a second meets a piece."""
    bullet_places, bullet_velocities = view.bullets[:, :, None]
    time, gap = passing(places - bullet_places, velocities - bullet_velocities)
    time = np.where((gap < radii) & (time > -FRAME), time, math.inf)
    first = time.argmin(axis=1)
    hits = np.isfinite(time.min(axis=1))
    coming = np.bincount(first[hits], minlength=len(places))
    needed = np.minimum(2 * radii / SIZE - 1, 3)
    return np.maximum(1 - 2 * coming / needed, -1)


def fly(tables: Mapping[str, RuleTable], view: View) -> tuple[float, float, bool]:
    """The thrust, the turn rate, and whether to fire."""
    if not view.asteroids.size:
        return 0.0, 0.0, False
    places, velocities, radii = view.asteroids
    radii = radii.real
    impact, offsets = _impacts(view, places, velocities, radii)
    first = impact.argmin()  # the first threat
    spare = _spare(view, places, velocities, radii)
    nose = cmath.rect(1, math.radians(view.heading))

    # One that will have left the map before a bullet gets there is aimed at where it comes back.
    soon = places + velocities * (FRAME + lead(places - view.place, velocities))
    ahead = places + FRAME * velocities + (_wrapped(soon, view.size) - soon) - view.place
    flight = lead(ahead, velocities) * (1 - SHIP_RADIUS / np.maximum(np.abs(ahead), SHIP_RADIUS))
    errors = np.angle((ahead + flight * velocities) / nose, deg=True)
    (worth,) = tables["target"].infer((np.abs(errors), np.minimum(flight, 1), impact, radii / SIZE, spare))
    in_reach = _on_map(view.place + ahead + flight * velocities, view.size)
    target = np.where(in_reach, worth, -math.inf).argmax()
    (rate,) = tables["turn"].decide([errors[target]])

    fire = False
    if view.can_fire:  # the ship turns first, and then fires
        nose *= cmath.rect(1, math.radians(rate * FRAME))
        time, gap = passing(ahead - SHIP_RADIUS * nose, velocities - BULLET_SPEED * nose)
        useful = (time > -FRAME / 2) & (spare > -1) & _on_map(view.place + ahead + time * velocities, view.size)
        miss = (gap / radii).min(where=useful, initial=math.inf)
        (urge,) = tables["fire"].decide([miss, view.shield, impact[first]])
        fire = urge > 0
    bearing = math.cos(cmath.phase(offsets[first] / nose))
    (thrust,) = tables["thrust"].decide([impact[first], bearing, view.speed, view.shield])
    return thrust, rate, fire
