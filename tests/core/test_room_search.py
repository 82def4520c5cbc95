"""The mission's choices, with a scripted tracker and nose."""

import cmath
import math

import numpy as np
import pytest

from plumepilot_core import Move
from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.mission.room_search import COLD, RoomSearch
from plumepilot_core.mission.trail import Trail
from plumepilot_core.navigation.pieces import finish
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.sensing.stuck_gas import StuckGas
from plumepilot_host.rooms.polygons import corners, rectangle, sides, to_sides
from plumepilot_host.rooms.rays import cast

ROOM, BLOCK = rectangle(0, 6, 0, 4), rectangle(3, 3.4, 1.4, 2.6)


class Upwind:
    """Declares `claim` once it is within a step of it."""

    inputs = None

    def __init__(self, claim=math.inf):
        self.claim = complex(claim)

    def step(self, concentration, wind, pose):
        near = abs(complex(*pose[:2]) - self.claim) < 0.2
        return Move(math.pi, 0.2, (self.claim.real, self.claim.imag) if near else None, 0.3)


def play(tracker, odor, polygons=(ROOM,), start=5 + 2j, most=400, left=math.inf):
    """The places, what it was doing at each, and its last word."""
    search = RoomSearch(lambda sample: Trail(tracker, lambda: None, 0, StuckGas(0)), EMIR_CHASSIS, 0.2, 0.4)
    walls, pose, steps = sides(map(corners, polygons)), Pose(start), []
    for n in range(most):
        assert np.abs(to_sides(walls, np.array(pose.place))).min() > EMIR_CHASSIS.reach + 0.03
        search.routes.look(pose, cast(walls, pose.place, pose.heading + np.radians(np.arange(360))))
        sample = Sample(n, math.nan, (0.5, 0), (pose.place.real, pose.place.imag, pose.heading))
        move, _ = finish(search.decide(sample, odor(n, pose.place), left))
        steps.append((pose.place, search.doing))
        if not move or move.source:
            break
        assert move.length <= 0.4 + 1e-9
        pose = Pose(pose.place + cmath.rect(move.length, move.heading), move.heading)
    return np.array([place for place, _ in steps]), [doing for _, doing in steps], move


def test_with_no_odor_it_passes_downwind_of_every_place_and_then_stops():
    wall = rectangle(2.95, 3.05, 0, 3)
    places, doing, last = play(Upwind, lambda *_: 0, (ROOM, wall))
    assert (last, set(doing)) == (None, {"exploring"})
    for source in (x + 1j * y for x in (0.5, 1.5, 2.3, 3.6, 4.5, 5.4) for y in (0.5, 1.5, 2.5, 3.5)):
        same_side = (places.real < 3) == (source.real < 3)
        offsets = places[same_side] - source
        assert ((offsets.real > -0.2) & (offsets.real < 2.2) & (np.abs(offsets.imag) < 0.45)).any(), source


def test_a_trail_is_followed_round_an_obstacle():
    places, doing, _ = play(Upwind, lambda *_: 10, (ROOM, BLOCK), most=35)
    assert "going round" in doing
    assert places[-1].real < 2.5


def test_it_goes_back_to_exploring_when_the_trail_dies():
    doing = play(Upwind, lambda n, _: 10 * (n == 3), most=COLD + 10)[1]
    assert (doing[2], doing[3], doing[-1]) == ("exploring", "tracking", "exploring")


def test_a_declaration_stands_only_after_a_check():
    def plume_from(x):
        return lambda n, place: (20 - abs(place.real - x)) * (place.real > x - 0.1 and abs(place.imag - 2) < 1)

    _, doing, last = play(lambda: Upwind(4 + 2j), plume_from(4))
    assert "checking" in doing
    assert last.source == pytest.approx((4, 2))
    assert not play(lambda: Upwind(4 + 2j), plume_from(1), most=40)[2].source
    assert play(lambda: Upwind(4 + 2j), plume_from(1), most=40, left=5)[2].source == (4, 2)


def test_a_declaration_that_odor_upwind_told_against_is_never_reported():
    def odor(n, place):
        return (20 - abs(place.real - 3)) * (n < 14 and abs(place.imag - 2) < 1.2)

    trackers = iter([Upwind(4 + 2j)])
    _, doing, last = play(lambda: next(trackers, Upwind()), odor, most=900)
    assert "checking" in doing
    assert last is None
