"""Speed on one core, with compilation left out. Each figure is the best of several timed repeats."""

import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

REPEATS = 7


def use_one_core() -> bool:
    """Must come before JAX starts its threads. False where the system cannot confine a process."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return hasattr(os, "sched_setaffinity")


def _fastest(work: Callable[[], object]) -> float:
    import jax

    seconds = []
    for _ in range(REPEATS + 1):  # the first compiles
        began = time.perf_counter()
        jax.block_until_ready(work())
        seconds.append(time.perf_counter() - began)
    return min(seconds[1:])


def puff_steps() -> float:
    """Live puffs moved by one time step, with the wind field and the recording of frames included."""
    from plumepilot_host.air import puffs
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.scenarios.plume import load_scenario
    from plumepilot_host.sim.plume.trials import make_air

    wide, plumes = load_scenario("wide"), range(16)
    scenario = replace(wide, puffs=replace(wide.puffs, lifetime=30.0, time_step=0.1))
    times = puffs.step_times(scenario).ravel()
    alive = (times - times[0]).clip(max=scenario.puffs.lifetime) * scenario.puffs.rate.low
    return len(plumes) * alive.sum() / _fastest(lambda: make_air(scenario, Purpose.TRAIN, 0, plumes).record)


def ddpg_updates() -> float:
    """Whole updates: drawing the batch, both gradients, both optimisers and the targets."""
    import jax
    import numpy as np

    from plumepilot_host.train import ddpg, learner

    random, updates = np.random.default_rng(0), 3000
    buffer = jax.device_put(
        random.random((ddpg.BUFFER, learner.ROWS), np.float32) * np.array([20, 5, 1, 1, 1, 1, 20, 5, 1])
    )

    @jax.jit
    def learn(nets: learner.Learner, buffer: jax.Array, key: jax.Array) -> learner.Learner:
        draws = learner.draw_batches(key, updates)
        return jax.lax.scan(lambda old, draw: (learner.update(old, buffer, ddpg.BUFFER, *draw), None), nets, draws)[0]

    nets = learner.new_learner(random)
    return updates / _fastest(lambda: learn(nets, buffer, jax.random.key(0)))


def tracker_steps() -> float:
    """Decisions of `plume` on `wide` as training makes them, with sensing and moving."""
    import jax
    import numpy as np

    from plumepilot_core.catalogue import load_belief, load_model
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.scenarios.plume import load_scenario
    from plumepilot_host.sim.plume import rollout
    from plumepilot_host.sim.plume.trials import make_air, make_trials
    from plumepilot_host.train import evolve
    from plumepilot_host.train.optimisers import genome

    model, wide, options = load_model("plume"), load_scenario("wide"), evolve.Options(population=128, trials=8)
    air = make_air(wide, Purpose.TRAIN, 0, range(options.trials), sort=True)
    trials = jax.device_put(make_trials(wide, Purpose.TRAIN, 0, range(options.trials), air))
    vectors = np.random.default_rng(0).normal(0, options.sigma, (options.population, genome.size(model)))
    params = rollout.many_members(genome.express(model, vectors)[0])
    run = partial(rollout.run, model.kind, params, jax.device_put(load_belief().params), trials)
    return int(run()[1]) * options.trials * options.population / _fastest(run)


def lidar_steps() -> float:
    """Steps in `arena` as training makes them, with the sectors, the network, the motors, contact and coverage."""
    import numpy as np

    from plumepilot_core.body.chassis import EMIR_CHASSIS
    from plumepilot_core.catalogue import load_explorer_model
    from plumepilot_host.scenarios.arena import load_site
    from plumepilot_host.sim.arena.world import STEP
    from plumepilot_host.train import explore

    model, site, random = load_explorer_model("explorer-net"), load_site("arena"), np.random.default_rng(0)
    members, arenas = explore.Options().population, range(12)
    params = {n: np.float32(v[..., None] + random.normal(0, 0.1, (*v.shape, members))) for n, v in model.params.items()}
    seconds = _fastest(lambda: [explore.play(site, model.design, EMIR_CHASSIS, params, 0, number) for number in arenas])
    return len(arenas) * members * site.seconds / STEP / seconds


def robot_decisions() -> float:
    """Calls of `load_tracker("plume").step` on numpy, with the belief."""
    from plumepilot_core import load_tracker

    tracker, steps = load_tracker("plume"), range(500)
    return len(steps) / _fastest(lambda: [tracker.step(n % 7, (1, 0.1), (-n, n % 3, 0)).length for n in steps])


def peak_memory_mb() -> float:
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


BENCHMARKS = {
    "puff_steps_per_s": puff_steps,
    "ddpg_updates_per_s": ddpg_updates,
    "tracker_steps_per_s": tracker_steps,
    "lidar_steps_per_s": lidar_steps,
    "robot_decisions_per_s": robot_decisions,
}
