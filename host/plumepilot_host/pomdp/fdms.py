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

INPUT_RADIUS, OUTPUT_RADIUS = 0.35, 0.08  # of a cluster, as a share of the values' range
SQUASH, ENOUGH, BINS = 1.25, 0.01, 200  # Chiu's factor; and the share of the first potential that a centre needs
CONTRIBUTES = 0.05  # the firing below which a sample adds nothing to a rule
REDUNDANT = 0.5  # a rule goes if a heavier one with the same actions fires so strongly at its centre
# Exploring lowers all values alike. Were only the action taken to follow, those that are seldom taken would come to
# lead.
OWN = 0.15  # so a rule's values move together, and the action's own by this much more
BESTS = (0.9, 0.95, 1.0)  # the chance of the best action, in each round of tuning
TRACE, RATE, WIDTH_RATE = 0.6, 0.03, 0.002
TRIED = 150  # episodes that judge each round


class Fdms(NamedTuple):
    params: Params  # a plain TSK table from the belief to Q
    about: dict[str, object]  # what the paper tabulates


def cluster(values: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
    """Subtractive clustering of one variable: the centres, and the width of their sets."""
    if not (span := float(np.ptp(values))) > 1e-9:
        return values[:1], math.nan
    # Values that nearly agree are taken together, so the cost is linear in the samples, where the paper's is square.
    _, which, counts = np.unique(
        np.rint((values - values.min()) / span * BINS), return_inverse=True, return_counts=True
    )
    points = np.bincount(which, values) / counts
    squares = ((points[:, None] - points) / (radius * span)) ** 2
    potential, centres = np.exp(-4 * squares) @ counts, []
    least = ENOUGH * potential.max()
    while potential[peak := potential.argmax()] > least:
        centres.append(points[peak])
        potential = potential - potential[peak] * np.exp(-4 * squares[peak] / SQUASH**2)
    return np.sort(centres), radius * span / math.sqrt(8)


def _fuzzified(values: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """For [samples, variables]: the centre of each value's best set; each variable's width; and its number of sets."""
    sets = [cluster(column, radius) for column in values.T]
    nearest = [
        centres[np.abs(column[:, None] - centres).argmin(axis=1)]
        for column, (centres, _) in zip(values.T, sets, strict=True)
    ]
    return np.transpose(nearest), np.array([width for _, width in sets]), [len(centres) for centres, _ in sets]


def _logs(beliefs: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return -0.5 * np.nansum(((beliefs - centres) / widths) ** 2, axis=-1)


def extract(
    beliefs: np.ndarray, values: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, object]]:
    """Centres [rules, states], widths [states], Q [rules, actions] and weights."""
    ifs, widths, input_sets = _fuzzified(beliefs, INPUT_RADIUS)
    thens, then_widths, output_sets = _fuzzified(values, OUTPUT_RADIUS)
    # First each sample is a rule, as strong as its weakest membership.
    strength = np.exp(-0.5 * np.nan_to_num(np.c_[(beliefs - ifs) / widths, (values - thens) / then_widths]) ** 2).min(
        axis=1
    )
    kept = strength >= min(CONTRIBUTES, strength.max())
    # Then those with the same sets become one, and their strengths add up.
    second = len(np.unique(np.c_[ifs, thens][kept], axis=0))
    centres, which = np.unique(ifs[kept], axis=0, return_inverse=True)
    weights = np.bincount(which, strength[kept])
    outputs = np.transpose([np.bincount(which, strength[kept] * column) for column in thens[kept].T]) / weights[:, None]
    # Last, each antecedent has one conclusion, and a rule goes that a heavier one makes needless.
    actions, chosen = outputs >= outputs.max(axis=1, keepdims=True) - threshold, list[int]()
    for r in np.argsort(-weights)[:MOST_RULES].tolist():
        alike = [other for other in chosen if (actions[other] == actions[r]).all()]
        if not alike or _logs(centres[r], centres[alike], widths).max() < math.log(REDUNDANT):
            chosen.append(r)
    about = {
        "input_clusters": input_sets,
        "output_clusters": output_sets,
        "rules_by_phase": [int(kept.sum()), second, len(chosen)],
    }
    return centres[chosen], widths, outputs[chosen], weights[chosen] / weights.max(), dict(about)


class _Network:
    def __init__(self, centres: np.ndarray, widths: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> None:
        self.centres, self.outputs, self.weights = centres, outputs, np.maximum(weights, 1e-6)
        self.widths = np.where(np.isnan(widths), np.inf, widths)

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
        trace, width_trace, span = np.zeros_like(self.outputs), np.zeros_like(self.widths), np.ptp(self.outputs) + 1e-9
        rewards, first = (met.beliefs * dynamics.rewards[met.actions]).sum(axis=1), self.widths.copy()
        for n, (belief, action, after, following, begins) in enumerate(
            zip(met.beliefs, met.actions, met.after, met.following, met.begins, strict=True)
        ):
            (shares, squares), kept = self.fire(belief), 0 if begins else TRACE * dynamics.discount
            value = shares @ self.outputs[:, action]
            error = (rewards[n] + dynamics.discount * self.fire(after)[0] @ self.outputs[:, following] - value) * (
                1 - n / len(rewards)
            )
            trace *= kept
            trace += shares[:, None] * (1 + OWN * (np.arange(dynamics.actions) == action))
            width_trace = kept * width_trace + (shares * (self.outputs[:, action] - value)) @ squares / span
            self.outputs += RATE * error * trace
            self.widths = np.clip(self.widths * np.exp(WIDTH_RATE * error / span * width_trace), first / 3, first * 3)


def train(dynamics: Dynamics, samples: int, threshold: float, random: np.random.Generator) -> Fdms:
    table, met = q_table(dynamics, samples, random)
    *parts, about = extract(met.beliefs, met.beliefs @ table, threshold)
    network = _Network(*parts)
    rounds, seed = [copy.deepcopy(network)], int(random.integers(2**32))
    for best in BESTS:
        network.tune(dynamics, walk(dynamics, network.values, samples // len(BESTS), best, random))
        rounds.append(copy.deepcopy(network))
    # Temporal differences can make a policy worse, so the best round is kept; of equals, the last.
    about["value_by_round"] = values = [
        simulate(dynamics, each.choose, seed, TRIED, tail=0.05)["value"] for each in rounds
    ]
    network = rounds[-1 - int(np.argmax(dynamics.problem.sign * np.array(values[::-1])))]
    unused = np.isinf(network.widths)[:, None] | np.zeros(len(network.weights), bool)
    params = {
        "centres": np.where(unused, np.nan, network.centres.T),
        "widths": np.where(unused, np.nan, network.widths[:, None]),
        "constants": network.outputs.T,
        "slopes": np.broadcast_to(np.float32(np.nan), (dynamics.actions, *unused.shape)),
        "weight": network.weights,
    }
    return Fdms({name: np.asarray(value, np.float32) for name, value in params.items()}, about)
