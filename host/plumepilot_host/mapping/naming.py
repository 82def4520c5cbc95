"""Naming a thing's shape: by fitting each outline to its points, or by the paper's table of areas."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_core.navigation.scan_match import Walls
from plumepilot_host.mapping.objects import main_axis
from plumepilot_host.rooms.polygons import area, dotted, sides
from plumepilot_host.rooms.shapes import SHAPES, centre_of, outline

STARTS = {"triangle": 6, "circle": 1, "square": 3, "l": 12, "round": 12, "pentagon": 3, "hexagon": 3}  # of a fit
SYMMETRY = {"triangle": 3, "circle": 1, "square": 4, "l": 1, "round": 1, "pentagon": 5, "hexagon": 6}
MOST_POINTS = 70  # that an outline is fitted to
FAR = 0.04  # metres from the outline, beyond which a point counts no worse
FITS = 0.008  # metres of misfit up to which a shape is named
MARGIN = 1.12  # every other shape must have this many times the misfit
EXTRA = 0.002  # metres that are added to that in quadrature
SEEN = 0.4  # the share of an outline that must have been seen
RATIOS = {"triangle": (1.9, 2.1), "circle": (1.15, 1.4), "square": (0.9, 1.1), "l": (1.7, 1.85), "round": (1.5, 1.67)}


class Named(NamedTuple):
    shape: str
    place: complex
    size: float  # its side or diameter
    corners: np.ndarray  # of the outline that was fitted; or its points


class _Fit(NamedTuple):
    misfit: float
    shape: str
    corners: np.ndarray


def _nearest(seen: Walls, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each outline and point: the nearest side that faces the point's view, the share along it, and the gap."""
    along = (np.roll(corners, -1, axis=1) - corners)[:, None]
    length = np.abs(along) + 1e-9
    start = corners[:, None] - seen.points[:, None]
    share = np.clip(-(start * along.conj()).real / length**2, 0, 1)
    gaps = start + share * along
    away = (seen.normals[:, None] * along.conj()).imag > 0.25 * length
    side = (np.abs(gaps) + 0.1 * away).argmin(axis=2)[..., None]
    share, gaps, away = (np.take_along_axis(each, side, 2)[..., 0] for each in (share, gaps, away))
    return side[..., 0], share, gaps * (1 + 2 * away)


def _fit(shape: str, unit: np.ndarray, seen: Walls, across: float) -> tuple[np.ndarray, np.ndarray]:
    """Outlines from several starts, and their points' distances. A triangle may be of any form; the rest are fixed."""
    turns = np.exp(1j * math.tau * np.arange(STARTS[shape]) / STARTS[shape] / SYMMETRY[shape])
    # An outline is place + a z + b conj(z), for each corner z of the unit one.
    terms = np.array([np.ones(len(unit)), unit, unit.conj()])
    if shape != "triangle":
        terms = terms[:2]  # b would stretch it
    factors = np.zeros((len(turns), len(terms)), complex)
    factors[:, 0] = seen.points.mean() - 0.2 * across * seen.normals.mean()
    factors[:, 1] = turns * across / np.abs(unit[:, None] - unit).max()
    for scale in (0.2, 0.1, 0.1, 0.05, 0.05, 0.03, 0.02, 0.02, 0.01, 0.01, 0.01):
        side, share, gaps = _nearest(seen, factors @ terms)
        at = (terms[:, side] * (1 - share) + terms[:, (side + 1) % len(unit)] * share).transpose(1, 2, 0)
        slopes = at * (gaps.conj() / (np.abs(gaps) + 1e-12))[..., None]
        slopes = np.concatenate([slopes.real, -slopes.imag], axis=2)
        weighted = (slopes / (1 + np.abs(gaps / scale) ** 2)[..., None]).transpose(0, 2, 1)
        damped = weighted @ slopes + 5 * scale * np.eye(slopes.shape[2])
        pull = weighted @ np.abs(gaps)[..., None]
        step = np.linalg.solve(damped, pull)
        factors -= step[:, : len(terms), 0] + 1j * step[:, len(terms) :, 0]
    outlines = factors @ terms
    _, _, gaps = _nearest(seen, outlines)
    return outlines, np.abs(gaps)


def _misfit(corners: np.ndarray, gaps: np.ndarray, grid: OccupancyGrid) -> float:
    """Beams that passed through the outline count as points that lie far from it."""
    walls = sides([corners])
    if area(walls) < 0.001:  # it has collapsed, or turned inside out
        return FAR
    starts, ways = walls
    inner_starts = starts + 0.2 * ways + 0.02j * ways / np.abs(ways)
    inner_sides = dotted(np.array([inner_starts, 0.6 * ways]), 0.02)
    inner_corners = corners + 0.04 * np.sign(corners.mean() - corners)
    evidence = grid.evidence_at(np.append(inner_sides, inner_corners))
    through = np.count_nonzero(evidence < -3)
    squares = np.minimum(gaps, FAR) ** 2
    return math.sqrt((squares.sum() + through * (FAR / 2) ** 2) / len(gaps))


def _unknown(points: np.ndarray) -> Named:
    axis = main_axis(points)
    along = axis.to(Pose()).carry(points)
    middle = complex(along.real.min() + along.real.max(), along.imag.min() + along.imag.max()) / 2
    return Named("unknown", axis.then(Pose(middle)).place, float(np.ptp(along.real)), points)


def _is_rather(polygon: str, seen: Walls, across: float, misfit: float) -> bool:
    """These lie within a centimetre of a circle, but fit better than one."""
    unit = np.exp(1j * math.tau * np.arange(SYMMETRY[polygon]) / SYMMETRY[polygon])
    gaps = np.minimum(_fit(polygon, unit, seen, across)[1], FAR)
    return bool(np.sqrt((gaps**2).mean(axis=1)).min() < 0.85 * misfit)


def _best_fit(shape: str, seen: Walls, across: float, grid: OccupancyGrid) -> _Fit:
    outlines, gaps = _fit(shape, outline(shape, 16), seen, across)
    totals = np.minimum(gaps, FAR).sum(axis=1)
    misfit, start = min((_misfit(outlines[start], gaps[start], grid), start) for start in np.argsort(totals)[:3])
    return _Fit(misfit, shape, outlines[start])


def by_fitting(thing: Walls, grid: OccupancyGrid) -> Named:
    """The shape that fits well, and clearly better than the others."""
    unknown = _unknown(thing.points)
    few = thing.pick(slice(None, None, len(thing.points) // MOST_POINTS + 1))
    fits = [_best_fit(shape, few, unknown.size, grid) for shape in SHAPES]
    best, second, *_ = sorted(fits, key=lambda fit: fit.misfit)
    if best.misfit > FITS + 0.004 * unknown.size or second.misfit < math.hypot(MARGIN * best.misfit, EXTRA):
        return unknown
    walls = sides([best.corners])
    gaps = np.abs(dotted(walls, 0.01)[:, None] - thing.points).min(axis=1)
    share_seen = (gaps < 0.025).mean()
    if share_seen < SEEN:
        return unknown
    ways = walls[1]
    angles = np.angle(-ways / np.roll(ways, 1))
    # Two sides of a box make a triangle too, so a wide one must have been seen all round.
    if best.shape == "triangle" and share_seen < 0.85 and np.abs(angles).max() > 1.3:
        return unknown
    rivals = ("pentagon", "hexagon") if best.shape == "circle" else ()
    if any(_is_rather(rival, few, unknown.size, best.misfit) for rival in rivals):
        return unknown
    unit_ways = sides([outline(best.shape, 16)])[1]
    size = np.abs(ways).sum() / np.abs(unit_ways).sum()
    return Named(best.shape, centre_of(best.corners), float(size), best.corners)


def by_table(thing: Walls, grid: OccupancyGrid) -> Named:
    """The paper's way: the area of the upright box round the thing's 2 cm cells, over their own."""
    low = complex(thing.points.real.min(), thing.points.imag.min())
    at = (thing.points - low) / 0.02 + (3.5 + 3.5j)
    cells = np.zeros((int(at.real.max()) + 4, int(at.imag.max()) + 4), bool)
    cells[at.real.astype(int), at.imag.astype(int)] = True
    filled = ndimage.binary_erosion(ndimage.binary_fill_holes(ndimage.binary_dilation(cells))) | cells
    ratio = (cells.shape[0] - 6) * (cells.shape[1] - 6) / np.count_nonzero(filled)
    shape = next((shape for shape, (least, most) in RATIOS.items() if least <= ratio <= most), "unknown")
    return _unknown(thing.points)._replace(shape=shape)


NAMERS = {"fit": by_fitting, "table": by_table}
