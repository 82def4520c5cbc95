"""The places where a source may be: square cells, one step wide.

They cover the work area and a rim round it. With no work area, or a vast one, they are a window that slides with the
robot. A cell that drops off one side of the window comes back, blank, at the other, so the memory never grows.
"""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace
from plumepilot_core.sensing.known import Known

RIM = 1.5  # steps beyond the work area; a source may stand at a wall, where the robot cannot
WINDOW = 26  # cells along a side, with no work area
WIDEST = 110  # and at most, with one
AHEAD = 0.3  # the share of the window that is kept ahead of the robot


class Window(NamedTuple):
    """Cell centres lie at whole steps from the lower left one."""

    x: Array
    y: Array
    columns: Array
    rows: Array


def first_window(xp: Namespace, known: Known, x: Array, y: Array) -> Window:
    """For a robot that starts at (x, y)."""

    def along(place: Array, low: Array, high: Array) -> tuple[Array, Array]:
        needed = xp.ceil(high - low + 2 * RIM - 0.01)
        count = xp.minimum(needed, xp.where(known.bounded > 0, WIDEST, WINDOW))
        middle = xp.where(needed > count, place, (low + high) / 2)
        return middle - (count - 1) / 2, count + xp.zeros_like(place)

    x0, x1, y0, y1 = known.box
    left, columns = along(x, x0, x1)
    bottom, rows = along(y, y0, y1)
    return Window(left, bottom, columns, rows)


def slid(xp: Namespace, known: Known, old: Window, x: Array, y: Array) -> Window:
    """The window, moved by whole cells if the robot nears an edge beyond which it may go."""

    def along(place: Array, first: Array, count: Array, low: Array, high: Array) -> Array:
        last = first + count - 1
        forwards = xp.minimum(place + AHEAD * count, high) - last
        backwards = first - xp.maximum(place - AHEAD * count, low)
        return first + xp.ceil(xp.maximum(forwards, 0)) - xp.ceil(xp.maximum(backwards, 0))

    x0, x1, y0, y1 = known.box
    return old._replace(x=along(x, old.x, old.columns, x0, x1), y=along(y, old.y, old.rows, y0, y1))


def places(xp: Namespace, first: Window, now: Window, slots: Array) -> tuple[Array, Array]:
    """Where each numbered slot's cell lies. A slot keeps its place for as long as that is in the window."""

    def along(index: Array, shift: Array, count: Array) -> Array:
        moved = xp.round(index - shift)
        return moved - count * xp.floor((moved + 0.5) / count)

    row = xp.floor((slots + 0.5) / first.columns)
    column = slots - row * first.columns
    return now.x + along(column, now.x - first.x, now.columns), now.y + along(row, now.y - first.y, now.rows)


def holds(window: Window, x: Array, y: Array) -> Array:
    """Whether each place lies in one of the window's cells."""
    across = (x > window.x - 0.5) & (x < window.x + window.columns - 0.5)
    return across & (y > window.y - 0.5) & (y < window.y + window.rows - 0.5)
