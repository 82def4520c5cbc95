"""The paper's training set, by semi-uniform exploration, and its two comparisons: a Q table and a network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Params
from plumepilot_core.pomdp.model import network
from plumepilot_host.pomdp.dynamics import Dynamics

BEST = 0.6  # the chance of the best action; otherwise any is taken
REPLAYS, RATE = 40, 0.3
HIDDEN, BATCH, UPDATES = 24, 64, 6000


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
    """`values` gives Q, [beliefs, actions]."""

    def stray(actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        visited.append(states)
        return np.where(
            random.random(len(actions)) < best, actions, random.integers(dynamics.actions, size=len(actions))
        )

    length, visited = min(max(dynamics.horizon(0.2), 2), 200), list[np.ndarray]()
    count = -(-samples // length)
    steps = list(dynamics.episodes(lambda b: values(b.toarray()).argmax(axis=1), count, length + 1, random, stray))
    states, actions = np.transpose(visited), np.transpose([step.actions for step in steps])
    beliefs = np.stack([step.beliefs[step.which].toarray() for step in steps], axis=1)
    begins = np.broadcast_to(np.arange(length) == 0, (count, length))
    parts = states[:, :-1], beliefs[:, :-1], actions[:, :-1], states[:, 1:], beliefs[:, 1:], actions[:, 1:], begins
    return Walk(*(part.reshape(count * length, *part.shape[2:])[:samples] for part in parts))


def q_table(dynamics: Dynamics, samples: int, random: np.random.Generator) -> tuple[np.ndarray, Walk]:
    """[states, actions], by Q-learning on the simulator's own states; and all that it met.

    It explores by what it has learnt.
    """
    # Hopeful first values draw it to what it has not tried.
    table, walks = np.full(dynamics.rewards.T.shape, dynamics.rewards.max() / (1 - dynamics.discount) / 2), list[Walk]()
    for part in np.array_split(np.arange(samples), 3):
        walks.append(walk(dynamics, lambda beliefs: beliefs @ table, len(part), BEST if walks else 0, random))  # noqa: B023
        met = Walk(*map(np.concatenate, zip(*walks, strict=True)))
        rewards, rows = dynamics.rewards[met.actions, met.states].tolist(), table.tolist()
        steps = list(zip(met.states.tolist(), met.actions.tolist(), rewards, met.reached.tolist(), strict=True))
        for replay in range(REPLAYS):
            rate = RATE * (1 - replay / REPLAYS) ** 2
            for state, action, reward, reached in reversed(steps):
                rows[state][action] += rate * (reward + dynamics.discount * max(rows[reached]) - rows[state][action])
        table = np.array(rows)
    tried = np.zeros(table.shape, bool)
    tried[met.states, met.actions] = True
    return np.where(tried, table, table[tried].min()), met


def q_network(dynamics: Dynamics, met: Walk, seed: int) -> Params:
    """Layers from the belief to Q, by back-propagation of the one-step Q-learning error."""
    import jax
    import jax.numpy as jnp
    import optax

    random, scale = np.random.default_rng(seed), np.abs(dynamics.rewards).max() / (1 - dynamics.discount) ** 0.5 + 1e-9
    shapes = {"layer1": (dynamics.states + 1, HIDDEN), "layer2": (HIDDEN + 1, dynamics.actions)}
    layers = {
        name: jnp.asarray(random.normal(0, size, shape))
        for (name, shape), size in zip(shapes.items(), (1, 0.05), strict=True)
    }
    rewards = (met.beliefs * dynamics.rewards[met.actions]).sum(axis=1) / scale
    data = [jnp.asarray(part) for part in (met.beliefs, met.actions, rewards, met.after)]
    optimiser = optax.adam(optax.cosine_decay_schedule(0.01, UPDATES))

    def loss(layers: Params, rows: jax.Array) -> jax.Array:
        beliefs, actions, rewards, after = (part[rows] for part in data)
        future = jax.lax.stop_gradient(network(jnp, layers, after.T).max(axis=0))
        return jnp.mean(
            (network(jnp, layers, beliefs.T)[actions, jnp.arange(BATCH)] - rewards - dynamics.discount * future) ** 2
        )

    def update(state: tuple[Params, optax.OptState], rows: jax.Array) -> tuple[tuple[Params, optax.OptState], None]:
        change, memory = optimiser.update(jax.grad(loss)(state[0], rows), state[1])
        return (optax.apply_updates(state[0], change), memory), None

    batches = jnp.asarray(random.integers(len(rewards), size=(UPDATES, BATCH)))
    layers = jax.lax.scan(update, (layers, optimiser.init(layers)), batches)[0][0]
    return {"layer1": np.float32(layers["layer1"]), "layer2": np.float32(layers["layer2"] * scale)}
