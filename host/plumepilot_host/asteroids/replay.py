"""A game as an animation."""

import cmath
import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

from plumepilot_core.plain_tables.asteroid_pilot import FRAME, SHIP_RADIUS, View

SCALE = 0.6  # of the game's pixels
EVERY = 4  # of its frames, for each of the animation's
PALETTE = [255, 255, 255, 85, 85, 85, 213, 94, 0, 0, 114, 178, 215, 219, 226]  # white, and these four:
INK = 1
SHOT = 2
SHIP = 3
ROCK = 4


def _picture(view: View, seconds: float) -> Image.Image:
    def at(place: complex) -> tuple[float, float]:
        return SCALE * place.real, SCALE * (view.size.imag - place.imag)

    image = Image.new("P", (round(SCALE * view.size.real), round(SCALE * view.size.imag)))
    image.putpalette(PALETTE)
    pen = ImageDraw.Draw(image)
    nose = cmath.rect(SHIP_RADIUS, math.radians(view.heading))
    for place, _, radius in view.asteroids.T:
        pen.circle(at(place), SCALE * radius.real, ROCK, INK)
    for place, velocity in view.bullets.T:
        pen.line([at(place), at(place - 0.02 * velocity)], SHOT, 2)
    pen.polygon([at(view.place + nose * corner) for corner in (1, -0.8 + 0.6j, -0.4, -0.8 - 0.6j)], SHIP)
    if view.shield:
        pen.circle(at(view.place), 1.4 * SCALE * SHIP_RADIUS, None, SHIP)
    pen.text((8, 6), f"{seconds:.0f} s, {view.asteroids.shape[1]} asteroids", INK, font_size=14)
    return image


def animation(film: Sequence[View]) -> bytes:
    """A GIF, at twice the game's speed."""
    first, *rest = (_picture(view, number * EVERY * FRAME) for number, view in enumerate(film[::EVERY]))
    data = io.BytesIO()
    first.save(data, "gif", save_all=True, append_images=rest, duration=round(500 * EVERY * FRAME), loop=0)
    return data.getvalue()
