"""About 300 live puffs, moved by steps of 0.1 s. The wind's grid is as small as ours, and nothing is recorded."""

import json

import numpy as np
from pompy import models
from timing import best_rate

random, area = np.random.RandomState(0), models.Rectangle(0, 35, -50, 50)
wind = models.WindModel(area, 9, 9, noise_gain=0.2, rng=random)
plume = models.PlumeModel(area, (5, 0, 0), wind, centre_rel_diff_scale=0.2, init_num_puffs=0, rng=random)


def steps(count=50):
    for _ in range(count):
        wind.update(0.1)
        plume.update(0.1)


steps(400)
assert 250 < len(plume.puffs) < 350
print(json.dumps({"pompy": best_rate(steps, 50 * len(plume.puffs))}))
