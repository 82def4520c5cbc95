"""FDMS with Q-learning: clustering, rule extraction, reduction and tuning. docs/pomdp.md has our reading of each."""

import copy
import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Params
from plumepilot_core.pomdp.model import MOST_RULES
from plumepilot_host.pomdp.dynamics import Beliefs, Dynamics
from plumepilot_host.pomdp.evaluate import simulate
from plumepilot_host.pomdp.explore import Walk, q_table, walk

INPUT_RADIUS = 0.35  # of a cluster, as a share of the values' range
OUTPUT_RADIUS = 0.08
SQUASH = 1.25  # Chiu's factor
ENOUGH = 0.01  # the share of the first potential that a centre needs
BINS = 200  # over the values' range
CONTRIBUTES = 0.05  # the firing below which a sample adds nothing to a rule
REDUNDANT = 0.5  # a rule goes if a heavier one with the same actions fires so strongly at its centre
# Exploring lowers all values alike. Were only the action taken to follow, those that are seldom taken would come to
# lead.
OWN = 0.15  # so a rule's values move together, and the action's own by this much more
BESTS = (0.9, 0.95, 1.0)  # the chance of the best action, in each round of tuning
TRACE = 0.6  # the share of a trace that a step keeps, before the discount
RATE = 0.03  # of learning the values
WIDTH_RATE = 0.002
TRIED = 150  # episodes that judge each round


class Fdms(NamedTuple):
    params: Params  # a plain TSK table from the belief to Q
    about: dict[str, object]  # what the paper tabulates


def cluster(values: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
    """Subtractive clustering of one variable: the centres, and the width of their sets."""
    span = float(np.ptp(values))
    if not span > 1e-9:
        return values[:1], math.nan
    # Values that nearly agree are taken together, so the cost is linear in the samples, where the paper's is square.
    bins = np.rint((values - values.min()) / span * BINS)
    _, which, counts = np.unique(bins, return_inverse=True, return_counts=True)
    points = np.bincount(which, values) / counts
    squares = ((points[:, None] - points) / (radius * span)) ** 2
    potential = np.exp(-4 * squares) @ counts
    least = ENOUGH * potential.max()
    centres = []
    while potential.max() > least:
        peak = potential.argmax()
        centres.append(points[peak])
        potential = potential - potential[peak] * np.exp(-4 * squares[peak] / SQUASH**2)
    return np.sort(centres), radius * span / math.sqrt(8)


class _Fuzzified(NamedTuple):
    centres: np.ndarray  # [samples, variables]: of each value's best set
    widths: np.ndarray  # of each variable's sets
    counts: list[int]  # of each variable's sets


def _fuzzified(values: np.ndarray, radius: float) -> _Fuzzified:
    nearest = []
    widths = []
    counts = []
    for column in values.T:
        centres, width = cluster(column, radius)
        nearest.append(centres[np.abs(column[:, None] - centres).argmin(axis=1)])
        widths.append(width)
        counts.append(len(centres))
    return _Fuzzified(np.transpose(nearest), np.array(widths), counts)


def _logs(beliefs: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return -0.5 * np.nansum(((beliefs - centres) / widths) ** 2, axis=-1)


def _needed(centres: np.ndarray, widths: np.ndarray, actions: np.ndarray, weights: np.ndarray) -> list[int]:
    """The rules that no heavier one makes needless. `actions` is [rules, actions]: which each rule names."""
    chosen: list[int] = []
    for rule in np.argsort(-weights)[:MOST_RULES].tolist():
        alike = [other for other in chosen if (actions[other] == actions[rule]).all()]
        if not alike or _logs(centres[rule], centres[alike], widths).max() < math.log(REDUNDANT):
            chosen.append(rule)
    return chosen


def _extract(beliefs: np.ndarray, values: np.ndarray, threshold: float) -> tuple[_Network, dict[str, object]]:
    """Rules from samples of Q, and the counts that the paper tabulates."""
    ifs = _fuzzified(beliefs, INPUT_RADIUS)
    thens = _fuzzified(values, OUTPUT_RADIUS)
    # First each sample is a rule, as strong as its weakest membership.
    distances = np.c_[(beliefs - ifs.centres) / ifs.widths, (values - thens.centres) / thens.widths]
    memberships = np.exp(-0.5 * np.nan_to_num(distances) ** 2)
    strength = memberships.min(axis=1)
    kept = strength >= min(CONTRIBUTES, strength.max())
    # Then those with the same sets become one, and their strengths add up.
    different = np.unique(np.c_[ifs.centres, thens.centres][kept], axis=0)
    centres, which = np.unique(ifs.centres[kept], axis=0, return_inverse=True)
    weights = np.bincount(which, strength[kept])
    # Last, each antecedent has one conclusion, and a rule goes that a heavier one makes needless.
    sums = [np.bincount(which, strength[kept] * column) for column in thens.centres[kept].T]
    outputs = np.transpose(sums) / weights[:, None]
    actions = outputs >= outputs.max(axis=1, keepdims=True) - threshold
    chosen = _needed(centres, ifs.widths, actions, weights)
    about: dict[str, object] = {
        "input_clusters": ifs.counts,
        "output_clusters": thens.counts,
        "rules_by_phase": [int(kept.sum()), len(different), len(chosen)],
    }
    return _Network(centres[chosen], ifs.widths, outputs[chosen], weights[chosen] / weights.max()), about


class _Network:
    """The rules while they are tuned."""

    def __init__(self, centres: np.ndarray, widths: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> None:
        self.centres = centres  # [rules, states]
        self.widths = np.where(np.isnan(widths), np.inf, widths)  # [states]
        self.outputs = outputs  # Q, [rules, actions]
        self.weights = np.maximum(weights, 1e-6)

    def fire(self, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's share, and its squared distances in widths."""
        squares = ((belief - self.centres) / self.widths) ** 2
        logs = -0.5 * squares.sum(axis=1)
        firings = self.weights * np.exp(logs - logs.max())
        return firings / firings.sum(), squares

    def values(self, beliefs: np.ndarray) -> np.ndarray:
        return np.array([self.fire(belief)[0] for belief in beliefs]) @ self.outputs

    def choose(self, beliefs: Beliefs) -> np.ndarray:
        return self.values(beliefs.toarray()).argmax(axis=1)

    def tune(self, dynamics: Dynamics, met: Walk) -> None:
        """Modified connectionist Q-learning: the error uses the next action taken, and traces carry it back."""
        trace = np.zeros_like(self.outputs)
        width_trace = np.zeros_like(self.widths)
        span = np.ptp(self.outputs) + 1e-9
        first_widths = self.widths.copy()
        rewards = (met.beliefs * dynamics.rewards[met.actions]).sum(axis=1)
        for step, action in enumerate(met.actions):
            shares, squares = self.fire(met.beliefs[step])
            next_shares, _ = self.fire(met.after[step])
            value = shares @ self.outputs[:, action]
            wanted = rewards[step] + dynamics.discount * next_shares @ self.outputs[:, met.following[step]]
            error = (wanted - value) * (1 - step / len(rewards))  # it learns ever less
            kept = 0 if met.begins[step] else TRACE * dynamics.discount
            trace *= kept
            trace += shares[:, None] * (1 + OWN * (np.arange(dynamics.actions) == action))
            width_trace = kept * width_trace + (shares * (self.outputs[:, action] - value)) @ squares / span
            self.outputs += RATE * error * trace
            widths = self.widths * np.exp(WIDTH_RATE * error / span * width_trace)
            self.widths = np.clip(widths, first_widths / 3, first_widths * 3)

    def params(self) -> Params:
        """As a plain TSK table, in which NaN stands for no condition and no slope."""
        unused = np.isinf(self.widths)[:, None] | np.zeros(len(self.weights), bool)
        actions = self.outputs.shape[1]
        params = {
            "centres": np.where(unused, np.nan, self.centres.T),
            "widths": np.where(unused, np.nan, self.widths[:, None]),
            "constants": self.outputs.T,
            "slopes": np.broadcast_to(np.float32(np.nan), (actions, *unused.shape)),
            "weight": self.weights,
        }
        return {name: np.asarray(value, np.float32) for name, value in params.items()}


def train(dynamics: Dynamics, samples: int, threshold: float, random: np.random.Generator) -> Fdms:
    table, met = q_table(dynamics, samples, random)
    network, about = _extract(met.beliefs, met.beliefs @ table, threshold)
    rounds = [copy.deepcopy(network)]
    seed = int(random.integers(2**32))
    for best in BESTS:
        network.tune(dynamics, walk(dynamics, network.values, samples // len(BESTS), best, random))
        rounds.append(copy.deepcopy(network))
    # Temporal differences can make a policy worse, so the best round is kept; of equals, the last.
    values = [simulate(dynamics, each.choose, seed, TRIED, tail=0.05)["value"] for each in rounds]
    kept = max(reversed(range(len(rounds))), key=lambda number: dynamics.problem.sign * values[number])
    return Fdms(rounds[kept].params(), about | {"value_by_round": values})
