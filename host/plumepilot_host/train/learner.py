"""One DDPG update of the MCOTSK actor and its critic, at the paper's sizes. docs/mcotsk.md lists each choice."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from plumepilot_core.maths.arrays import Array, Params
from plumepilot_core.trackers import mcotsk
from plumepilot_core.trackers.levy import PARAMETERS

RULES = 10
HIDDEN = 30  # units of the critic
BATCH = 32  # transitions in one update
DISCOUNT = 0.9
TARGET_KEEP = 0.9  # the share of a target network that an update leaves
DROP_RULE = 0.2  # the chance that a rule is left out
FREE_RANGE = 3.0  # of an output before tanh, beyond which it costs
SATURATION_COST = 0.01
ACTOR_OPTIMISER = optax.adamw(1e-3, weight_decay=0.01)
CRITIC_OPTIMISER = optax.adam(2e-3)
LOW = np.array([[parameter.low] for parameter in PARAMETERS], np.float32)
HIGH = np.array([[parameter.high] for parameter in PARAMETERS], np.float32)

# Rows of a transition.
STATE = slice(0, 2)
ACTION = slice(2, 5)
REWARD = 5
NEXT_STATE = slice(6, 8)
GOES_ON = 8
ROWS = 9


class Learner(NamedTuple):
    """Each network is one flat vector, so that an optimiser step is one small loop rather than dozens."""

    actor: Array
    critic: Array
    target_actor: Array
    target_critic: Array
    actor_moments: optax.OptState
    critic_moments: optax.OptState


def _first_weights(random: np.random.Generator) -> tuple[Params, Params]:
    def uniform(inputs: int, *shape: int) -> np.ndarray:
        return random.uniform(-1, 1, shape) / inputs**0.5

    features = 3 * RULES
    actor = {
        "centres": np.stack([np.linspace(1, 19, RULES), np.linspace(-18, 18, RULES)]),
        "widths": np.ones((2, RULES)),
        "norm_gain": np.ones(RULES),
        "norm_bias": np.zeros(RULES),
        # Small, because the inputs are not scaled and tanh would start saturated.
        "constants": 0.1 * uniform(features, 3, RULES),
        "slopes": 0.01 * uniform(features, 3, 2, RULES),
    } | {setting.name: np.zeros(()) for setting in mcotsk.SETTINGS}
    critic = {
        "first": random.normal(0, 0.1, (HIDDEN, 5)),
        "first_bias": np.full((HIDDEN, 1), 0.2),
        "last": uniform(HIDDEN, HIDDEN, 1),
        "last_bias": np.zeros(()),
    }
    return actor, critic


unpack_actor, unpack_critic = (ravel_pytree(net)[1] for net in _first_weights(np.random.default_rng(0)))


def new_learner(random: np.random.Generator) -> Learner:
    actor, critic = (ravel_pytree(net)[0] for net in _first_weights(random))
    return Learner(actor, critic, actor, critic, ACTOR_OPTIMISER.init(actor), CRITIC_OPTIMISER.init(critic))


def _before_tanh(actor: Array, states: Array, keep: Array = 1.0) -> Array:
    params = {name: value[..., None] for name, value in unpack_actor(actor).items()}
    return mcotsk.actor(jnp, params, states, keep)[0]


def _in_range(raw: Array) -> Array:
    return LOW + (HIGH - LOW) * (jnp.tanh(raw) + 1) / 2


def act(actor: Array, states: Array) -> Array:
    """mu, alpha and beta [3, batch] for states [2, batch]."""
    return _in_range(_before_tanh(actor, states))


def value(critic: Array, states: Array, actions: Array) -> Array:
    net = unpack_critic(critic)
    hidden = net["first_bias"] + sum(net["first"][:, i, None] * row for i, row in enumerate([*states, *actions]))
    return jnp.sum(net["last"] * jax.nn.relu(hidden), axis=0) + net["last_bias"]


def draw_batches(key: Array, updates: int) -> tuple[Array, Array]:
    """For each update: where to sample the buffer, from 0 to 1, and the DropRule factors."""
    draws = jax.random.uniform(key, (updates, RULES + 1, BATCH))
    return draws[:, 0], (draws[:, 1:] > DROP_RULE) / (1 - DROP_RULE)


def update(old: Learner, buffer: Array, filled: Array, places: Array, keep: Array) -> Learner:
    batch = buffer[jnp.minimum((places * filled).astype(int), filled - 1)].T
    states = batch[STATE]
    after = batch[NEXT_STATE]
    wanted = batch[REWARD] + DISCOUNT * batch[GOES_ON] * value(old.target_critic, after, act(old.target_actor, after))

    slope = jax.grad(lambda critic: jnp.mean((value(critic, states, batch[ACTION]) - wanted) ** 2))(old.critic)
    change, critic_moments = CRITIC_OPTIMISER.update(slope, old.critic_moments)
    critic = old.critic + change

    def actor_loss(actor: Array) -> Array:
        raw = _before_tanh(actor, states, keep)
        # Without this penalty tanh can saturate on a bad action in the first episodes, and learning ends there.
        saturation = jnp.sum(jnp.maximum(jnp.abs(raw) - FREE_RANGE, 0) ** 2, axis=0)
        return jnp.mean(SATURATION_COST * saturation - value(critic, states, _in_range(raw)))

    slope = jax.grad(actor_loss)(old.actor)
    change, actor_moments = ACTOR_OPTIMISER.update(slope, old.actor_moments, old.actor)
    actor = old.actor + change

    target_actor = optax.incremental_update(actor, old.target_actor, 1 - TARGET_KEEP)
    target_critic = optax.incremental_update(critic, old.target_critic, 1 - TARGET_KEEP)
    return Learner(actor, critic, target_actor, target_critic, actor_moments, critic_moments)
