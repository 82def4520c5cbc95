"""The paper's training: DDPG over episodes of plume tracking, with one update after every move."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.arrays import Array
from plumepilot_core.errors import InputError
from plumepilot_core.model import Model, starting_settings
from plumepilot_core.parts import Observation
from plumepilot_core.trackers import levy, mcotsk
from plumepilot_host.sim import world
from plumepilot_host.sim.draw import Purpose
from plumepilot_host.sim.recording import Grid
from plumepilot_host.sim.scenario import load_scenario
from plumepilot_host.sim.trials import Trials, batch_size, make_trials
from plumepilot_host.train import checkpoint, learner
from plumepilot_host.train.learner import HIGH, LOW, Learner

BUFFER, WARM_UP = 5000, 96
NOISE_FALL, LEAST_NOISE = 1e-4, 0.1  # exploration starts at a standard deviation of 1
GOAL_REWARD, WALL_REWARD, FULL_CONCENTRATION = 20.0, -10.0, 30.0


@dataclass(frozen=True)
class Options:
    scenarios: tuple[str, ...] = ("paper",)
    reward: str = "bor"  # behaviour-oriented, or result-oriented ("ror")
    episodes: int = 1000
    seed: int = 0


class Agent(NamedTuple):
    learner: Learner
    buffer: Array
    stored: Array  # transitions so far


class Episode(NamedTuple):
    agent: Agent
    step: Array
    robot: world.Robot
    score: world.Score
    now: Observation
    state: Array  # C and dC
    reward: Array


def reward(shaping: Array, arrived: Array, crashed: Array, now: Observation) -> Array:
    """Equation 16 of the paper. `shaping` is 1 for the behaviour-oriented reward, and 0 for the result-oriented."""
    guidance = now.concentration / FULL_CONCENTRATION * jnp.cos(levy.upwind_of(jnp, now) - now.heading)
    return jnp.where(arrived, GOAL_REWARD, jnp.where(crashed, WALL_REWARD, shaping * guidance - 1))


def _episode(agent: Agent, trial: Trials, key: Array, shaping: Array) -> tuple[Agent, tuple[Array, Array]]:
    batch_key, noise_key = jax.random.split(key)
    places, keep = learner.draw_batches(batch_key, trial.steps)
    explore = jax.random.normal(noise_key, (trial.steps, 3, 1))

    def step(old: Episode) -> Episode:
        nets, buffer, stored = old.agent
        noise = jnp.clip(1 - NOISE_FALL * (stored - WARM_UP), LEAST_NOISE, 1) * explore[old.step]
        action = jnp.clip(learner.act(nets.actor, old.state) + noise, LOW, HIGH)
        move = levy.taxis(jnp, old.now, (action - LOW) / (HIGH - LOW), trial.noise.tracker[old.step])
        robot = world.advance(trial, old.robot, move, old.step)
        score = world.score_move(trial, old.score, robot, old.step + 1)
        now = world.observe(trial, robot, old.step + 1)
        state = jnp.concatenate([now.concentration, now.concentration - old.now.concentration])
        arrived = jnp.isfinite(score.arrival_steps)
        earned = reward(shaping, arrived, robot.crashed, now)
        # Running out of steps is not an end state: the value of going on still counts.
        row = jnp.concatenate([old.state, action, earned, state, ~(arrived | robot.crashed)])
        buffer, stored = buffer.at[stored % BUFFER].set(row[:, 0]), stored + 1
        updated = learner.update(nets, buffer, jnp.minimum(stored, BUFFER), places[old.step], keep[old.step])
        nets = jax.tree.map(lambda new, kept: jnp.where(stored >= WARM_UP, new, kept), updated, nets)
        return Episode(Agent(nets, buffer, stored), old.step + 1, robot, score, now, state, old.reward + earned[0, 0])

    robot, score = world.start(trial, 1)
    now = world.observe(trial, robot, 0)
    first = Episode(agent, 0, robot, score, now, jnp.concatenate([now.concentration, 0 * now.concentration]), 0.0)
    last = jax.lax.while_loop(lambda episode: ~episode.score.done[0, 0], step, first)
    return last.agent, (last.reward, jnp.isfinite(last.score.arrival_steps[0, 0]))


@jax.jit
def _play(agent: Agent, trials: Trials, index: Array, key: Array, shaping: Array) -> tuple[Agent, tuple[Array, Array]]:
    def single(arrays: Any, axis: int) -> Any:
        return jax.tree.map(lambda array: jax.lax.dynamic_slice_in_dim(array, index, 1, axis), arrays)

    air = trials.air if isinstance(trials.air, Grid) else single(trials.air, 0)
    trial = replace(trials, values=single(trials.values, 0), air=air, noise=single(trials.noise, 2))
    return _episode(agent, trial, jax.random.fold_in(key, index), shaping)


def _model(actor: Array, training: dict[str, Any]) -> Model:
    params = {name: np.array(value) for name, value in learner.unpack_actor(actor).items()}
    params["widths"] = np.maximum(np.abs(params["widths"]), np.float32(1e-5))  # only their squares matter
    names = tuple(f"rule {n + 1}" for n in range(learner.RULES))
    return Model(mcotsk.KIND, starting_settings(mcotsk.KIND) | params, names, training)


def train(
    options: Options, out: Path, about: dict[str, Any], saved: dict[str, np.ndarray] | None = None
) -> Iterator[tuple[int, str]]:
    """Yields the episodes done and a word on them. `saved` is a checkpoint's arrays; `about` goes in the model."""
    scenario = load_scenario(options.scenarios[0])
    if scenario.goal.by != "path" or not scenario.source.present:
        raise InputError(f"DDPG is rewarded for reaching a source, but the goal of {scenario.name} is not that")
    nets = learner.new_learner(np.random.default_rng(options.seed))
    agent = Agent(nets, jnp.zeros((BUFFER, learner.ROWS)), jnp.int32(0))
    rewards, successes = (list(saved["rewards"]), list(saved["successes"])) if saved else ([], [])
    if saved:
        shape = jax.tree.structure(agent)
        agent = jax.tree.unflatten(shape, [jnp.asarray(saved[f"agent.{n}"]) for n in range(shape.num_leaves)])

    plan = {"method": "ddpg", "options": asdict(options), "about": about}
    size, shaping = batch_size(scenario), float(options.reward == "bor")
    while len(rewards) < options.episodes:
        first = len(rewards) - len(rewards) % size
        trials = jax.device_put(make_trials(scenario, Purpose.TRAIN, options.seed, range(first, first + size)))
        key = jax.random.fold_in(jax.random.key(options.seed), first)
        for index in range(len(rewards) - first, min(size, options.episodes - first)):
            agent, (earned, arrived) = _play(agent, trials, index, key, shaping)
            rewards.append(float(earned))
            successes.append(float(arrived))
        training = about | {"method": "ddpg", **asdict(options), "episodes": len(rewards)}
        arrays = {f"agent.{n}": np.asarray(leaf) for n, leaf in enumerate(jax.tree.leaves(agent))}
        arrays |= {"rewards": np.array(rewards), "successes": np.array(successes)}
        curve = checkpoint.Curve("episode", {"reward": rewards, "success_rate": successes})
        checkpoint.save(out, _model(agent.learner.actor, training), curve, plan, arrays)
        yield len(rewards), f"success {np.mean(successes[-100:]):.0%}, reward {np.mean(rewards[-100:]):.1f}"
