"""Trials of the whole mission. The robot's own numpy code decides, and the compiled world moves and senses."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import jax
import numpy as np

from plumepilot_core import Move, Tracker
from plumepilot_core.locator import Locator
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.mission.pilot import Pilot, PilotSettings
from plumepilot_core.mission.room_search import Activity
from plumepilot_core.navigation import scans
from plumepilot_core.navigation.pieces import Pieces, finish
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.source.passes import Verdict
from plumepilot_core.trackers.kind import Action
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_device.readings import CYCLE
from plumepilot_host.rooms.polygons import to_sides
from plumepilot_host.rooms.rays import scan
from plumepilot_host.scenarios.layout import Layout
from plumepilot_host.scenarios.plume import Scenario
from plumepilot_host.sim.arena import world as among_walls
from plumepilot_host.sim.plume import stepped, world
from plumepilot_host.sim.plume.trials import Trials


class Search(Protocol):
    """What decides for a robot with a lidar: the pilot, or a rival to it."""

    @property
    def routes(self) -> Routes: ...
    @property
    def doing(self) -> Activity: ...
    @property
    def inputs(self) -> list[float] | None: ...
    def decide(self, sample: Sample, concentration: float, seconds_left: float) -> Pieces[Move | None]: ...


NewSearch = Callable[[Scenario, float, int], Search]  # from the scenario, the tracker's step and a seed


class Checked:
    """A user's own tracker, whose moves are checked before the mission acts on them."""

    inputs: list[float] | None = None

    def __init__(self, factory: stepped.Factory, max_step: float, seed: int) -> None:
        self._tracker = factory(max_step=max_step, seed=seed)

    def step(self, concentration: float, wind: Sequence[float], pose: Sequence[float]) -> Move:
        move = self._tracker.step(concentration=concentration, wind=wind, pose=pose)
        heading, length, declared, x, y, uncertainty = stepped.read_move(move, 1)
        return Move(heading, length, (x, y) if declared else None, uncertainty)


class Piloted:
    """The robot's own pilot, as a `Search`. The world gives it concentrations and no counts, so it has no stand-off."""

    def __init__(self, tracker: TrackerModel | stepped.Factory, scenario: Scenario, step: float, seed: int) -> None:
        settings = PilotSettings(
            chassis=scenario.body.chassis, has_lidar=True, max_step=step, stride=scenario.body.stride
        )
        if isinstance(tracker, TrackerModel):
            pilot = Pilot(settings, partial(Tracker, tracker, step, seed), tracker.kind.odor_blind)
        else:
            pilot = Pilot(settings, partial(Checked, tracker, step, seed))
        assert pilot.search
        self._search = pilot.search
        self.routes = pilot.search.routes
        self.decide = pilot.choose

    @property
    def doing(self) -> Activity:
        return self._search.doing

    @property
    def inputs(self) -> list[float] | None:
        return self._search.inputs


def search_with(tracker: TrackerModel | stepped.Factory) -> NewSearch:
    return partial(Piloted, tracker)


class Stop(NamedTuple):
    time: float
    true: Pose
    odor: float
    doing: Activity  # next
    ranges: np.ndarray
    inputs: list[float] | None  # of the rules


@dataclass
class Searcher:
    """One robot. Like the real one, it corrects its odometry by its scans."""

    search: Search
    scenario: Scenario
    layout: Layout
    random: np.random.Generator
    collided: bool = False
    gave_up: bool = False
    stops: list[Stop] = field(default_factory=list)
    _locator: Locator = field(default_factory=Locator)
    _last: tuple[Pose, Pose, Pose] | None = None  # true, by odometry, and believed

    def decide(self, true: Pose, odometry: Pose, odor: float, wind: complex, time: float) -> tuple[Move | None, float]:
        """The move in the odometry's frame, and the seconds that the robot's loop would take over it."""
        assert self.scenario.lidar
        if self._last and self._touches(self._last[0], true):
            self.collided = True
            return None, 0.0
        points = scan(self.layout.walls, true, self.scenario.lidar, self.random)[0]
        guess = self._last[2].then(self._last[1].to(odometry)) if self._last else odometry
        pose = self._locator.correct(guess, points)
        self._last, error = (true, odometry, pose), pose.heading - odometry.heading
        wind *= cmath.exp(1j * error)
        self.search.routes.look(pose, scans.ranges_of(points))
        sample = Sample(time, math.nan, (wind.real, wind.imag), (pose.place.real, pose.place.imag, pose.heading))
        move, cycles = finish(self.search.decide(sample, odor, self.scenario.goal.seconds - time))
        self.stops.append(Stop(time, true, odor, self.search.doing, self.search.routes.ranges, self.search.inputs))
        self.gave_up = move is None
        return move and replace(move, heading=move.heading - error), cycles * CYCLE

    def _touches(self, before: Pose, after: Pose) -> bool:
        """During the turn, and then the drive."""
        chassis, walls = self.scenario.body.chassis, self.layout.walls
        walls = walls[
            :, np.abs(to_sides(walls, np.array(after.place))) < chassis.reach + abs(after.place - before.place)
        ]
        if not walls.size:
            return False
        shares = np.linspace(0, 1, 24)
        places = before.place + (after.place - before.place) * np.append(0 * shares, shares)
        headings = before.heading + before.to(after).heading * np.append(shares, 1 + 0 * shares)
        sides = among_walls.seen_from(np, among_walls.flat(walls)[..., None], (places.real, places.imag, headings))
        return bool(among_walls.gap(np, chassis, sides).min() <= 0)


def run(
    new_search: NewSearch, scenario: Scenario, trials: Trials, layouts: Sequence[Layout]
) -> tuple[world.Score, list[Searcher]]:
    sizes, seeds = stepped.sizes_and_seeds(trials)
    searchers = [
        Searcher(new_search(scenario, size, seed), scenario, layout, np.random.default_rng([seed, 1]))
        for size, seed, layout in zip(sizes, seeds, layouts, strict=False)
    ]
    trials = jax.device_put(replace(trials, setup=replace(trials.setup, guided=True)))
    robot, score, now = stepped.begin(trials)
    for step in range(trials.steps):
        done, readings = np.array(score.done), np.array([*now, robot.time, *robot.true])[..., 0].T.tolist()
        moves = np.zeros((7, trials.count, 1), np.float32)
        done[len(searchers) :] = True
        for n in np.flatnonzero(~done):
            odor, wind_x, wind_y, x, y, heading, time, *true = readings[n]
            poses = Pose(complex(*true[:2]), true[2]), Pose(sizes[n] * complex(x, y), heading)
            move, seconds = searchers[n].decide(*poses, odor, complex(wind_x, wind_y), time)
            if move:
                moves[:, n, 0] = *stepped.read_move(move, sizes[n]), seconds
            done[n] = not move
        if done.all():
            break
        robot, score = robot._replace(time=np.asarray(robot.time) + moves[6]), score._replace(done=done)
        robot, score, now = stepped.carry_out(trials, robot, score, Action(*moves[:2]), Verdict(*moves[2:6]), step)
    return score, searchers
