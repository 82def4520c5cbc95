"""The explorer with a map. It drives to where it would see most that is new for its time, until nothing is left."""

import math

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.explorers.follow import Follower, aim
from plumepilot_core.maths.arrays import Params
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.floor_plan import FloorPlan
from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.scans import points_of
from plumepilot_core.rules.variables import Setting

SETTINGS = (
    Setting("sight", 1.0, 0.4, 3, "m", "a place is explored once it has been seen from this near"),
    Setting("replan", 1.5, 0.3, 10, "s", "time between plans"),
    Setting("patience", 4, 0.5, 100, "s", "a goal's worth falls by a factor of e for each such time that it is away"),
    Setting("greed", 1.0, 0.05, 2, "", "and rises with this power of the area that it would show"),
    Setting("loyalty", 1.3, 1, 5, "", "factor on the worth of goals near the last one"),
    Setting(
        "corners", 1.0, 0, 10, "per m", "it also rises with the distance, up to 2 m, from the middle of what is left"
    ),
    Setting(
        "hope", 0.4, 0.05, 1, "", "worth of an area that no beam has reached, as it may be the inside of something"
    ),
    Setting("least_gain", 0.005, 0.002, 1, "m2", "a goal must show at least this much"),
    Setting("berth", 0.1, 0.01, 0.5, "m", "paths keep this far from the robot's corners where they can"),
    Setting("look_ahead", 0.25, 0.1, 1, "m", "how far along the path the robot aims"),
    Setting("steer", 2.2, 0.5, 6, "per s", "turn rate for each radian off that aim"),
)
REACH = 4.0  # metres of each beam that are mapped
SPAN = 4.0  # metres round the robot in which a goal is first sought
RAYS = 40  # directions in which a goal's view is judged
CHUNK = 150  # goals between two pauses
ARRIVED = 0.08  # metres from a goal
SNAG = 0.12  # metres round a place where the robot got stuck
STUCK = 4.0  # seconds in which the robot must get a little nearer to its goal


class Frontier:
    """A plan is made a piece at each step, so no step takes long, and the same scans always give the same commands."""

    def __init__(self, params: Params, chassis: Chassis, box: tuple[float, ...], grid: OccupancyGrid) -> None:
        self._params = {name: float(value) for name, value in params.items()}
        self._chassis = chassis
        self._box = box
        self._follower = Follower(chassis, self._params["steer"])
        self.grid = grid
        self.done = False
        self.path = np.empty(0, complex)
        self._view = np.empty(0, complex)  # what the goal should show
        self._snags: list[tuple[complex, float]] = []  # where the robot got stuck, and the toll there
        self._trail: list[complex] = []
        self._planning: Pieces[None] | None = None
        self._planned_at = -math.inf
        self._pose = Pose()
        self._headway_at = 0.0  # when it last made headway
        self._headway_place = 0j  # and where

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        params = self._params
        self._pose = pose
        if self.done or not self.grid.evidence.size:
            return 0.0, 0.0
        self._check_progress(time)
        if not self._planning and (not len(self.path) or time - self._planned_at >= params["replan"]):
            self._planning = self._plan()
            self._planned_at = time
        if self._planning:
            try:
                next(self._planning)
            except StopIteration:
                self._planning = None
        if not len(self.path):
            return 0.0, 0.0
        self.path, target = aim(self.path, pose.place, params["look_ahead"])
        return self._follower.command(points_of(ranges), pose, target)

    def _check_progress(self, time: float) -> None:
        """Drops the path once the robot has arrived, or is stuck."""
        place = self._pose.place
        if not len(self.path) or abs(place - self._headway_place) > 0.15:
            self._headway_at = time
            self._headway_place = place
            self._trail.append(place)
        if not len(self.path):
            return
        stuck = time - self._headway_at > STUCK
        to_goal = abs(self.path[-1] - place)
        if to_goal < ARRIVED or (stuck and to_goal < 3 * ARRIVED):
            # What is still unseen cannot be seen from here, and must not draw the robot back.
            self.grid.cover(self._view)
            self.grid.inspected.ravel()[self.grid.cells(self._view)] = True
        elif stuck:
            _, snag = aim(self.path, place, 0.2)
            # A second failure shuts a way, unless the robot came by it: it must not shut itself in.
            again = any(abs(snag - other) < 2 * SNAG for other, _ in self._snags)
            shut = again and np.abs(np.subtract(self._trail, snag)).min() > SNAG
            self._snags.append((snag, math.inf if shut else 15))
        else:
            return
        self.path = self.path[:0]
        self._planning = None

    def _plan(self) -> Pieces[None]:
        """Looks for a goal nearby, and then ever farther."""
        params = self._params
        chassis = self._chassis
        span = SPAN
        self.grid.cover(np.array([self._pose.place]))
        while True:
            plan = FloorPlan(self.grid, self._pose.place, span, params["sight"], chassis.reach + params["berth"])
            toll = self._toll(plan)
            yield
            yield from plan.search(self._pose, toll, chassis.max_speed / chassis.max_turn_rate)
            chosen = yield from self._choose(plan, toll)
            if chosen:
                return
            if plan.whole:
                self.path = self.path[:0]
                self.done = True
                return
            span *= 2

    def _toll(self, plan: FloorPlan) -> np.ndarray:
        """The cost of a metre in each cell: more where it is tight, and infinite where the robot cannot go."""
        chassis = self._chassis
        x0, x1, y0, y1 = self._box
        narrowest = chassis.width / 2 + chassis.radius + chassis.clearance
        cells = np.flatnonzero(plan.free & (plan.clearance > narrowest))
        places = plan.places(cells)
        allowed = (places.real > x0) & (places.real < x1) & (places.imag > y0) & (places.imag < y1)
        roomy = chassis.reach + self._params["berth"]
        toll = np.full(len(plan.free), math.inf)
        lacking = roomy - plan.clearance[cells[allowed]]
        lacking = np.maximum(lacking, 0)
        tight = lacking / max(roomy - narrowest, 0.01)
        toll[cells[allowed]] = 1 + 4 * tight**2
        for snag, extra in self._snags:
            toll[cells[np.abs(places - snag) < SNAG]] += extra
        return toll

    def _choose(self, plan: FloorPlan, toll: np.ndarray) -> Pieces[bool]:
        """Sets the path to the best goal. False if no goal would show enough."""
        params = self._params
        reachable = np.flatnonzero((plan.cost < math.inf) & (toll < math.inf))
        goals = plan.spread(reachable, 3)

        radii = np.arange(1, params["sight"] / plan.cell - 0.9)[:, None]
        ways = np.exp(1j * math.tau * np.arange(RAYS) / RAYS)
        rays = plan.steps(radii * ways)[:, :, None]
        area = radii[:, 0] * math.tau / RAYS * plan.cell**2  # that a point of a ray stands for
        clear = plan.clearance > 0.75 * plan.cell
        new = ~plan.inspected & (plan.clearance > 1.1 * plan.cell)
        value = new * np.where(plan.free, 1, params["hope"]).astype(np.float32)

        def views(goals: np.ndarray) -> np.ndarray:
            """[radii, rays, goals]: the value of each point that no wall hides."""
            cells = rays + goals
            return np.logical_and.accumulate(clear[cells]) * value[cells]

        gains = np.zeros(len(goals))
        for at in range(0, len(goals), CHUNK):
            gains[at : at + CHUNK] = area @ views(goals[at : at + CHUNK]).sum(axis=1)
            yield
        enough = gains >= params["least_gain"]
        goals = goals[enough]
        if not len(goals):
            return False
        best = goals[[self._worth(plan, goals, gains[enough]).argmax()]]
        self.path = plan.path(best[0])
        self._view = plan.places((rays + best)[views(best) > 0])
        return True

    def _worth(self, plan: FloorPlan, goals: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Its logarithm, for goals that would show these areas."""
        params = self._params
        seconds = plan.cost[goals] / self._chassis.max_speed
        worth = params["greed"] * np.log(gains) - seconds / params["patience"]
        places = plan.places(goals)
        middle = np.average(places, weights=gains)
        worth += params["corners"] * np.minimum(np.abs(places - middle), 2)
        if len(self.path):
            near_last_goal = np.abs(places - self.path[-1]) < 0.4
            worth += math.log(params["loyalty"]) * near_last_goal
        return worth
