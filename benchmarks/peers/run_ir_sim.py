"""A 300 x 250 mm robot with 10 beams among four shapes in 4 x 2 m, with collisions, and no drawing or network."""

import json
import tempfile
from pathlib import Path

import irsim
import numpy as np
from timing import best_rate

lidar = {"name": "lidar2d", "range_max": 4, "angle_range": 5.65, "number": 10}
body = {"name": "rectangle", "length": 0.3, "width": 0.25}
shapes = [{"name": "circle", "radius": 0.17}, {"name": "rectangle", "length": 0.35, "width": 0.35}] * 2
walls = {"name": "linestring", "vertices": [[0, 0], [4, 0], [4, 2], [0, 2], [0, 0]]}
places = [[0.6, 0.5, 0], [0.7, 1.5, 0.4], [3.3, 0.5, 0], [3.4, 1.5, 1], [0, 0, 0]]
world = {
    "world": {"width": 4, "height": 2, "step_time": 0.1, "collision_mode": "stop"},
    "robot": [
        {"kinematics": {"name": "diff"}, "shape": body, "state": [2, 0.8, 0], "goal": [9, 9, 0], "sensors": [lidar]}
    ],
    "obstacle": [{"shape": shape, "state": place} for shape, place in zip([*shapes, walls], places, strict=True)],
}
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "world.yaml").write_text(json.dumps(world))
    simulator = irsim.make(f"{folder}/world.yaml", display=False, disable_all_plot=True, log_level="ERROR")


def steps():
    for _ in range(300):
        simulator.step(np.array([[0.15], [0.7]]))
        simulator.get_lidar_scan()


rate = best_rate(steps, 300)
assert not simulator.robot.collision
print(json.dumps({"ir-sim": rate}))
