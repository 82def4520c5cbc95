"""The paper's training set, by semi-uniform exploration, and its two comparisons: a Q table and a network."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Params
from plumepilot_core.pomdp.model import network
from plumepilot_host.pomdp.dynamics import Beliefs, Dynamics

BEST = 0.6  # the chance of the best action; otherwise any is taken
REPLAYS = 40  # of all the steps, for the table
RATE = 0.3  # of learning, in the first replay
HIDDEN = 24  # units of the network
BATCH = 64  # steps in one of its updates
UPDATES = 6000


class Walk(NamedTuple):
    """Steps in their order, episode after episode."""

    states: np.ndarray
    beliefs: np.ndarray
    actions: np.ndarray
    reached: np.ndarray
    after: np.ndarray  # the belief there
    following: np.ndarray  # the action that was taken there
    begins: np.ndarray  # whether the step is its episode's first


def walk(
    dynamics: Dynamics,
    values: Callable[[np.ndarray], np.ndarray],
    samples: int,
    best: float,
    random: np.random.Generator,
) -> Walk:
    """So many steps, which take the best action with the chance `best`. `values` gives Q, [beliefs, actions]."""
    visited: list[np.ndarray] = []

    def choose(beliefs: Beliefs) -> np.ndarray:
        return values(beliefs.toarray()).argmax(axis=1)

    def stray(actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        visited.append(states)
        obeys = random.random(len(actions)) < best
        return np.where(obeys, actions, random.integers(dynamics.actions, size=len(actions)))

    length = min(max(dynamics.horizon(0.2), 2), 200)
    count = math.ceil(samples / length)
    steps = list(dynamics.episodes(choose, count, length + 1, random, stray))
    states = np.transpose(visited)
    actions = np.transpose([step.actions for step in steps])
    beliefs = np.stack([step.beliefs[step.which].toarray() for step in steps], axis=1)
    begins = np.broadcast_to(np.arange(length) == 0, (count, length))

    def in_order(part: np.ndarray) -> np.ndarray:
        """From [episodes, steps, ...] to [samples, ...]."""
        return part.reshape(count * length, *part.shape[2:])[:samples]

    return Walk(
        states=in_order(states[:, :-1]),
        beliefs=in_order(beliefs[:, :-1]),
        actions=in_order(actions[:, :-1]),
        reached=in_order(states[:, 1:]),
        after=in_order(beliefs[:, 1:]),
        following=in_order(actions[:, 1:]),
        begins=in_order(begins),
    )


def _replayed(dynamics: Dynamics, table: np.ndarray, met: Walk) -> np.ndarray:
    """The table after Q-learning. Plain lists are faster than arrays for one number at a time."""
    rows = table.tolist()
    rewards = dynamics.rewards[met.actions, met.states].tolist()
    steps = list(zip(met.states.tolist(), met.actions.tolist(), rewards, met.reached.tolist(), strict=True))
    for replay in range(REPLAYS):
        rate = RATE * (1 - replay / REPLAYS) ** 2
        for state, action, reward, reached in reversed(steps):
            rows[state][action] += rate * (reward + dynamics.discount * max(rows[reached]) - rows[state][action])
    return np.array(rows)


def q_table(dynamics: Dynamics, samples: int, random: np.random.Generator) -> tuple[np.ndarray, Walk]:
    """[states, actions], by Q-learning on the simulator's own states; and all that it met.

    It explores by what it has learnt.
    """
    # Hopeful first values draw it to what it has not tried.
    table = np.full((dynamics.states, dynamics.actions), dynamics.rewards.max() / (1 - dynamics.discount) / 2)

    def values(beliefs: np.ndarray) -> np.ndarray:
        return beliefs @ table

    walks: list[Walk] = []
    for part in np.array_split(np.arange(samples), 3):
        walks.append(walk(dynamics, values, len(part), BEST if walks else 0, random))
        met = Walk._make(np.concatenate(field) for field in zip(*walks, strict=True))
        table = _replayed(dynamics, table, met)
    tried = np.zeros(table.shape, bool)
    tried[met.states, met.actions] = True
    return np.where(tried, table, table[tried].min()), met


def q_network(dynamics: Dynamics, met: Walk, seed: int) -> Params:
    """Layers from the belief to Q, by back-propagation of the one-step Q-learning error."""
    import jax
    import jax.numpy as jnp
    import optax

    random = np.random.default_rng(seed)
    scale = np.abs(dynamics.rewards).max() / (1 - dynamics.discount) ** 0.5 + 1e-9
    layers = {
        "layer1": jnp.asarray(random.normal(0, 1, (dynamics.states + 1, HIDDEN))),
        "layer2": jnp.asarray(random.normal(0, 0.05, (HIDDEN + 1, dynamics.actions))),
    }
    rewards = (met.beliefs * dynamics.rewards[met.actions]).sum(axis=1) / scale
    data = [jnp.asarray(part) for part in (met.beliefs, met.actions, rewards, met.after)]
    optimiser = optax.adam(optax.cosine_decay_schedule(0.01, UPDATES))

    def loss(layers: Params, rows: jax.Array) -> jax.Array:
        beliefs, actions, rewards, after = (part[rows] for part in data)
        future = jax.lax.stop_gradient(network(jnp, layers, after.T).max(axis=0))
        taken = network(jnp, layers, beliefs.T)[actions, jnp.arange(BATCH)]
        return jnp.mean((taken - rewards - dynamics.discount * future) ** 2)

    def update(state: tuple[Params, optax.OptState], rows: jax.Array) -> tuple[tuple[Params, optax.OptState], None]:
        layers, memory = state
        change, memory = optimiser.update(jax.grad(loss)(layers, rows), memory)
        return (optax.apply_updates(layers, change), memory), None

    batches = jnp.asarray(random.integers(len(rewards), size=(UPDATES, BATCH)))
    (layers, _), _ = jax.lax.scan(update, (layers, optimiser.init(layers)), batches)
    return {"layer1": np.float32(layers["layer1"]), "layer2": np.float32(layers["layer2"] * scale)}
