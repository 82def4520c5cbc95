"""Each scan's pose: match it to the last few, close loops to places seen before, and optimise the graph of both."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import FEWEST, FIRM, Match, Walls, walls_of
from plumepilot_host.mapping.graph import Edge, Graph
from plumepilot_host.mapping.polish import polish
from plumepilot_host.mapping.submap import Submap, joined, thinned
from plumepilot_host.recordings.scans import Scan

KEY_STEP = 0.3  # metres plus radians between the scans that become the graph's nodes
RECENT = 16  # nodes that a new scan is matched to
QUERY = 6  # nodes that look for a loop together
TRUST = 1.0  # the odometry counts as this many points
POINT_ERROR = 0.1  # metres; more than a lidar's noise, as neighbouring points err together
LOOP_STEP = 0.9  # metres plus radians between two searches for a loop
NEAR = 2.5  # metres within which two nodes are likely to see the same
DRIFT = 0.03  # metres that a place may be off, for each metre along the graph
SWING = 0.006  # and radians that a heading may be
FARTHEST = 400.0  # along the graph, beyond which the doubt grows no more
REVISIT = 25.0  # a loop shorter than this, soon after another, means that the robot is on ground that is mapped
SQUARE = 5.0  # metres: of the index of the nodes' places


class Key(NamedTuple):
    tracked: Pose  # by matching alone: right nearby, but it drifts
    walls: Walls  # in that same frame


class Candidate(NamedTuple):
    """An old node that may close a loop."""

    remoteness: float  # metres plus half the radians from the newest pose
    node: int
    way: float  # to it along the graph


class Located(NamedTuple):
    poses: list[Pose]  # the first is the first odometry pose
    loops: int
    agreement: float  # the mean share of a scan that lay on the walls of those before it


def _information(match: Match) -> np.ndarray:
    """In the frame of the pose that was found."""
    cos, sin = math.cos(match.pose.heading), math.sin(match.pose.heading)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return turn.T @ match.firmness @ turn / POINT_ERROR**2


def _size(step: Pose) -> float:
    return abs(step.place) + abs(step.heading)


def _follow(recent: Submap, walls: Walls, last: Pose, guess: Pose, usual: float) -> Match:
    """Odometry is mostly right, but wheels slip and counters glitch, so a poor fit is looked into."""
    best = recent.match(walls, guess, TRUST, firm=FIRM)
    if best.share > 0.8 * usual:
        return best
    starts = [guess, last] if _size(last.to(guess)) > 0.5 else [guess]
    for start in starts:
        other, _ = recent.search(walls, start, 0.6, 0.7)
        if other.share > max(best.share + 0.1 + 0.1 * abs(other.pose.place - start.place), 0.35):
            best = other
    return best


class Mapper:
    def __init__(self, first: Pose, walls: Walls) -> None:
        self.graph = Graph(first)
        self.keys = [Key(first, walls.moved(first))]
        self.loops = 0
        self._since = 0.0  # metres plus radians since the last search for a loop
        self._pending: list[Edge] = []  # those that wait for another to agree
        self._squares: dict[tuple[float, float], list[int]] = defaultdict(list)
        self._indexed = 0  # nodes that have been put in their squares
        self._closed = 0  # the node that closed the last loop

    def walls(self, begin: int, end: int) -> Walls:
        return joined(key.walls for key in self.keys[max(begin, 0) : end])

    def add(self, match: Match, walls: Walls) -> None:
        step = self.keys[-1].tracked.to(match.pose)
        self.keys.append(Key(match.pose, walls.moved(match.pose)))
        self.graph.extend(step, _information(match) + np.eye(3) / (0.03 + 0.1 * _size(step)) ** 2)
        self._since += _size(step)
        if self._since >= LOOP_STEP and len(self.keys) > 2 * QUERY:
            self._since = 0.0
            for candidate in self._candidates():
                loop = self._find_loop(candidate.node, candidate.way)
                if loop:
                    self._close(loop, candidate.way)
                    break

    def _around(self, place: complex, radius: float) -> list[int]:
        """The older nodes in the squares within this radius."""
        for node in range(self._indexed, len(self.keys) - 2 * QUERY):
            if node not in self.graph.spent:
                at = self.graph.poses[node].place
                self._squares[at.real // SQUARE, at.imag // SQUARE].append(node)
        self._indexed = len(self.keys) - 2 * QUERY
        squares = math.ceil(radius / SQUARE)
        reach = range(-squares, squares + 1)
        x, y = place.real // SQUARE, place.imag // SQUARE
        return [node for i in reach for j in reach for node in self._squares.get((x + i, y + j), ())]

    def _candidates(self) -> list[Candidate]:
        """Nodes that may be near, though the graph leads there only by a long way."""
        poses = self.graph.poses
        here = poses[-1]
        gaps = {node: abs(poses[node].place - here.place) for node in self._around(here.place, NEAR + DRIFT * FARTHEST)}
        ways = self.graph.distances(len(self.keys) - 1, set(gaps), FARTHEST)
        found = []
        for node, gap in gaps.items():
            way = ways.get(node, FARTHEST)
            if way > 2 * gap + 3 and gap < NEAR + DRIFT * way:
                found.append(Candidate(gap + 0.5 * abs(here.to(poses[node]).heading), node, way))
        if not found:
            return []
        nearest = min(found)
        # One that is much farther along the graph would mend more, so it is tried first.
        longer = [each for each in found if each.way > 2 * nearest.way + 10]
        return [min(longer), nearest] if longer else [nearest]

    def _find_loop(self, old: int, way: float) -> Edge | None:
        new = len(self.keys) - 1
        shift = 0.5 + DRIFT * way
        turn = min(0.08 + SWING * way, 0.8)
        querying = QUERY + round(2 * shift)  # a wider search needs more walls
        scan = thinned(self.walls(new + 1 - querying, new + 1), 0.1)
        scan = scan.moved(self.keys[new].tracked.to(Pose()))
        around = 10 + round(3 * shift)
        known = thinned(self.walls(old - around, min(old + around, new - querying)), 0.04)
        if min(len(scan.points), len(known.points)) < 4 * FEWEST:
            return None
        guess = self.keys[old].tracked.then(self.graph.poses[old].to(self.graph.poses[new]))
        scan = scan.pick(slice(None, None, len(scan.points) // 400 + 1))
        match, rival = Submap(known).search(scan, guess, shift, turn)
        weakest = np.linalg.eigvalsh(match.firmness[:2, :2])[0]
        if match.share < 0.45 or rival > 0.92 or weakest < max(0.025 * len(scan.points), 5):
            return None  # it fits badly, or as well elsewhere, as in a corridor
        return Edge(old, new, self.keys[old].tracked.to(match.pose), _information(match) / 2)

    def _close(self, loop: Edge, way: float) -> None:
        """A loop that would move the robot far waits for a second one that agrees with it."""
        poses = self.graph.poses

        def implied(each: Edge) -> Pose:
            return poses[each.old].then(each.step).then(poses[each.new].to(poses[-1]))

        off = poses[-1].to(implied(loop))
        loops = [loop]
        if abs(off.place) > 0.5 or abs(off.heading) > 0.15:
            self._pending = [each for each in self._pending if loop.new - each.new < 10 * QUERY]
            loops += [each for each in self._pending if _size(implied(each).to(implied(loop))) < 0.4]
            if len(loops) == 1:
                self._pending.append(loop)
                return
            self._pending = []
        for each in loops:
            self.graph.join(each.old, each.new, each.step, each.information, 0.5 + abs(each.step.place))
        if way < REVISIT and abs(loop.step.place) < 1 and loop.new - self._closed <= 2 * QUERY:
            first_spent = self._closed if self._closed - 1 in self.graph.spent else self._closed + 1
            self.graph.spent.update(range(first_spent, loop.new))
        self._closed = loop.new
        self.loops += len(loops)
        if way >= REVISIT and (abs(off.place) > 0.3 or abs(off.heading) > 0.06):
            self.graph.optimise()
            self._squares.clear()
            self._indexed = 0
        else:
            poses[-1] = implied(loop)


def solve_poses(scans: Sequence[Scan], progress: Callable[[int], None] = lambda done: None) -> Located:
    walls = [walls_of(scan.points.astype(complex) - scan.lidar).moved(Pose(scan.lidar)) for scan in scans]
    mapper = Mapper(Pose(), walls[0])
    pose = Pose()
    anchors = [(0, Pose())]  # each scan's node, and the step from there
    recent = None
    shares = []  # of each scan, that fitted
    usual = 0.8  # their running mean
    for number in range(1, len(scans)):
        guess = pose.then(scans[number - 1].odometry.to(scans[number].odometry))
        if recent is None:
            known = mapper.walls(len(mapper.keys) - RECENT, len(mapper.keys))
            recent = Submap(known) if len(known.points) else None
        match = Match(guess, 0.0, np.zeros((3, 3)))
        enough = len(walls[number].points) >= FEWEST
        if recent and enough:
            match = _follow(recent, walls[number], pose, guess, usual)
            shares.append(match.share)
            usual += 0.1 * (match.share - usual)
        pose = match.pose
        if enough and (_size(mapper.keys[-1].tracked.to(pose)) > KEY_STEP or match.share < 0.5 * usual):
            mapper.add(match, walls[number])
            recent = None
        anchors.append((len(mapper.keys) - 1, mapper.keys[-1].tracked.to(pose)))
        progress(number)
    mapper.graph.optimise(20)
    poses = polish(walls, [mapper.graph.poses[node].then(step) for node, step in anchors])
    first = scans[0].odometry
    return Located([first.then(poses[0].to(each)) for each in poses], mapper.loops, float(np.mean(shares or [1])))
