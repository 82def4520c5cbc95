"""The paper's training: DDPG over episodes of plume tracking, with one update after every move."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.catalogue import load_belief
from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array, Params
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.trackers import levy, mcotsk
from plumepilot_core.trackers.model import TrackerModel, starting_settings
from plumepilot_host.air.gridded import GriddedAir
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.sim.plume import rollout, world
from plumepilot_host.sim.plume.trials import Trials, batch_size, make_trials
from plumepilot_host.support.compute import in_parallel
from plumepilot_host.train import checkpoint, learner
from plumepilot_host.train.learner import HIGH, LOW, Learner

BUFFER = 5000  # transitions that are kept
WARM_UP = 96  # transitions before the first update
NOISE_FALL = 1e-4  # with each transition; exploration starts at a standard deviation of 1
LEAST_NOISE = 0.1
GOAL_REWARD = 20.0
WALL_REWARD = -10.0
FULL_CONCENTRATION = 30.0  # the C at which a move straight upwind costs nothing
CHECK_EVERY = 10  # episodes between checks of the actor
CHECK_BATCHES = 8
FIRST_CHECK = 10**9  # the number of the checks' first training plume, which no episode gets to
DETOUR_COST = 0.1  # of a success, for each unit of distance overhead above 1
CANDIDATES = 5  # the most that one batch of 50 episodes gives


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
    robot: world.RobotState
    score: world.Score
    now: Observation
    state: Array  # C and dC
    reward: Array


def reward(shaping: Array, arrived: Array, crashed: Array, now: Observation) -> Array:
    """Equation 16 of the paper. `shaping` is 1 for the behaviour-oriented reward, and 0 for the result-oriented."""
    guidance = now.concentration / FULL_CONCENTRATION * jnp.cos(levy.upwind_of(jnp, now) - now.heading)
    return jnp.where(arrived, GOAL_REWARD, jnp.where(crashed, WALL_REWARD, shaping * guidance - 1))


def _episode(agent: Agent, trial: Trials, key: Array, shaping: Array) -> tuple[Agent, tuple[Array, Array]]:
    """The agent after one trial; and the reward that it earned, and whether it arrived."""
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
        buffer = buffer.at[stored % BUFFER].set(row[:, 0])
        stored = stored + 1
        updated = learner.update(nets, buffer, jnp.minimum(stored, BUFFER), places[old.step], keep[old.step])
        nets = jax.tree.map(lambda new, kept: jnp.where(stored >= WARM_UP, new, kept), updated, nets)
        return Episode(
            agent=Agent(nets, buffer, stored),
            step=old.step + 1,
            robot=robot,
            score=score,
            now=now,
            state=state,
            reward=old.reward + earned[0, 0],
        )

    robot, score = world.start(trial, 1)
    now = world.observe(trial, robot, 0)
    state = jnp.concatenate([now.concentration, 0 * now.concentration])
    first = Episode(agent=agent, step=0, robot=robot, score=score, now=now, state=state, reward=0.0)
    last = jax.lax.while_loop(lambda episode: ~episode.score.done[0, 0], step, first)
    return last.agent, (last.reward, jnp.isfinite(last.score.arrival_steps[0, 0]))


@jax.jit
def _play(agent: Agent, trials: Trials, index: Array, key: Array, shaping: Array) -> tuple[Agent, tuple[Array, Array]]:
    """An episode on one trial of the batch."""

    def single[Tree](arrays: Tree, axis: int) -> Tree:
        return jax.tree.map(lambda array: jax.lax.dynamic_slice_in_dim(array, index, 1, axis), arrays)

    air = trials.air if isinstance(trials.air, GriddedAir) else single(trials.air, 0)
    values, known = single((trials.values, trials.known), 0)
    trial = replace(trials, values=values, known=known, air=air, noise=single(trials.noise, 2))
    return _episode(agent, trial, jax.random.fold_in(key, index), shaping)


def _params(actor: Array) -> Params:
    params = {name: np.array(value) for name, value in learner.unpack_actor(actor).items()}
    params["widths"] = np.maximum(np.abs(params["widths"]), np.float32(1e-5))  # only their squares matter
    return starting_settings(mcotsk.KIND) | params


def _validate(actors: list[Array], checks: list[Trials]) -> np.ndarray:
    """Each actor's success rate with no exploration, less a little for a long way round."""
    members = [_params(actor) for actor in (actors * CANDIDATES)[:CANDIDATES]]  # always as many, for one program
    params = rollout.many_members({name: np.stack([each[name] for each in members], axis=-1) for name in members[0]})

    def overheads(trials: Trials) -> np.ndarray:
        score = rollout.run(mcotsk.KIND, params, load_belief().params, trials)[0]
        return np.asarray(score.arrival_overhead)

    overhead = np.concatenate(list(in_parallel(overheads, checks)))
    return np.where(np.isfinite(overhead), 1 - DETOUR_COST * (overhead - 1), 0).mean(axis=0)[: len(actors)]


def train(
    options: Options, out: Path, about: dict[str, Any], saved: dict[str, np.ndarray] | None = None
) -> Iterator[tuple[int, str]]:
    """Yields the episodes done and a word on them. `saved` is a checkpoint's arrays; `about` goes in the model.

    DDPG can lose a good policy within a few episodes, so the model is the best actor met, not the last.
    """
    scenario = load_scenario(options.scenarios[0])
    if scenario.goal.by != "path" or not scenario.source.present:
        raise InputError(f"DDPG is rewarded for reaching a source, but the goal of {scenario.name} is not that")
    nets = learner.new_learner(np.random.default_rng(options.seed))
    agent = Agent(nets, jnp.zeros((BUFFER, learner.ROWS)), jnp.int32(0))
    rewards: list[float] = []
    successes: list[float] = []
    best: Array = nets.actor
    best_worth = -math.inf
    if saved:
        rewards = list(saved["rewards"])
        successes = list(saved["successes"])
        best = saved["best"]
        best_worth = float(saved["best_worth"])
        leaves, shape = jax.tree.flatten(agent)
        agent = jax.tree.unflatten(shape, [jnp.asarray(saved[f"agent.{n}"]) for n in range(len(leaves))])

    size = batch_size(scenario)
    shaping = float(options.reward == "bor")

    def batch(first: int) -> Trials:
        return jax.device_put(make_trials(scenario, Purpose.TRAIN, options.seed, range(first, first + size)))

    plan = {"method": "ddpg", "options": asdict(options), "about": about}
    saver = checkpoint.Saver(out, bool(saved))
    checks = list(in_parallel(batch, range(FIRST_CHECK, FIRST_CHECK + CHECK_BATCHES * size, size)))
    while len(rewards) < options.episodes:
        first = len(rewards) - len(rewards) % size
        trials = batch(first)
        key = jax.random.fold_in(jax.random.key(options.seed), first)
        actors = []
        for index in range(len(rewards) - first, min(size, options.episodes - first)):
            agent, (earned, arrived) = _play(agent, trials, index, key, shaping)
            rewards.append(float(earned))
            successes.append(float(arrived))
            if len(rewards) % CHECK_EVERY == 0 or len(rewards) == options.episodes:
                actors.append(agent.learner.actor)
        if actors:
            worths = _validate(actors, checks)
            if worths.max() > best_worth:
                best = actors[worths.argmax()]
                best_worth = float(worths.max())

        training = checkpoint.training_record(about, "ddpg", options, "episode", len(rewards))
        model = TrackerModel(mcotsk.KIND, _params(best), tuple(f"rule {n + 1}" for n in range(learner.RULES)), training)
        arrays = {f"agent.{n}": leaf for n, leaf in enumerate(jax.tree.leaves(agent))}
        arrays |= {"rewards": rewards, "successes": successes, "best": best, "best_worth": best_worth}
        saver.save(model, checkpoint.Curve("episode", {"reward": rewards, "success_rate": successes}), plan, arrays)
        yield len(rewards), f"success {np.mean(successes[-100:]):.0%}, reward {np.mean(rewards[-100:]):.1f}"
