"""One of `eval`'s trials, stop by stop, for pictures and for the studio."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.mission.room_search import Activity
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.scenarios.plume import Scenario
from plumepilot_host.sim.plume import mission, rollout, stepped, world
from plumepilot_host.sim.plume.trials import Air, Trials


class Shown(NamedTuple):
    score: world.Score
    stops: list[mission.Stop]
    collided: bool = False


def _compiled(crew: stepped.Crew, trials: Trials) -> Shown:
    model = crew.tracker
    assert isinstance(model, TrackerModel)
    model.need_table("shown in a trial with no lidar")
    score, steps = rollout.trace(model.kind, rollout.one_member(model.params), crew.belief.params, trials)
    steps = jax.tree.map(lambda values: np.asarray(values)[..., 0, 0], steps)
    # A trial that is scored by its path ends with a move, and so has one more stop than decisions.
    count = min(int(steps.going.sum()) + (not trials.setup.needs_declaration), trials.steps + 1)
    stops = [
        mission.Stop(
            time=float(steps.time[n]),
            true=Pose(complex(steps.x[n], steps.y[n]), float(steps.heading[n])),
            odor=float(steps.concentration[n]),
            doing=Activity.TRACKING,
            ranges=np.empty(0),
            inputs=None if steps.inputs is None else steps.inputs[n].tolist(),
        )
        for n in range(count)
    ]
    return Shown(score, stops)


def show(crew: stepped.Crew, scenario: Scenario, air: Air, trials: Trials) -> Shown:
    """`trials` holds one trial."""
    if not scenario.lidar:
        return _compiled(crew, trials)
    score, (robot,) = mission.run(partial(mission.Piloted, crew), scenario, trials, air.layouts)
    return Shown(score, robot.stops, robot.collided)
