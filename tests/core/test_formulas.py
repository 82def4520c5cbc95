"""Inference, the Lévy step and geometry, against values worked out by hand or from theory."""

import math

import numpy as np
import pytest

from plumepilot_core.maths import geometry
from plumepilot_core.rules import fuzzy
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.trackers import levy


def test_tsk_is_the_weighted_mean_of_the_conclusions():
    rules = [
        fuzzy.Rule({0: (0, 1)}, (10,), ({1: 2},), 0.0),
        fuzzy.Rule({0: (2, 1), 1: (1, 2)}, (-4,), ({},), math.log(3)),
    ]
    first, second = math.exp(-0.5), 3 * math.exp(-0.5) * math.exp(-0.5)
    (output,), shares = fuzzy.tsk(np, rules, [1, 3])
    assert output == pytest.approx((first * 16 - second * 4) / (first + second))
    assert shares[0] == pytest.approx(first / (first + second))
    assert fuzzy.tsk(np, rules, [-1e3, 0])[0] == pytest.approx([10])


def test_mcotsk_normalises_the_layer_after_dropping_rules():
    params = {
        "centres": np.array([[0.0, 2.0], [0.0, 0.0]]),
        "widths": np.ones((2, 2)),
        "norm_gain": np.array([2.0, 1.0]),
        "norm_bias": np.array([0.5, 0.0]),
        "constants": np.array([[1.0, 7.0]]),
        "slopes": np.array([[[0.0, 0.0], [3.0, 0.0]]]),
    }
    # Two firings normalise to +1 and -1, whichever is larger; ReLU then removes the smaller.
    output, says = fuzzy.mcotsk(np, params, np.array([0.0, 1.0]))
    assert says == pytest.approx([2.5, 0], abs=1e-3)
    assert output == pytest.approx([2.5 * (1 + 3)], abs=1e-2)
    assert fuzzy.mcotsk(np, params, np.array([0.0, 1.0]), np.array([0, 1.25]))[1] == pytest.approx([0, 1], abs=1e-3)


def test_levy_steps_follow_their_distributions_across_the_seam():
    now = Observation(0, math.cos(0.1), math.sin(0.1), 0, 0, math.pi - 0.3)  # upwind is 0.4 rad to the left
    mu, alpha = 2.0, 0.7
    move = levy.taxis(np, now, [(mu - 1.02) / 1.98, alpha, 0.5], np.random.default_rng(0).random((2, 100_000)))
    # A wrapped Cauchy distribution has its concentration as its mean resultant length.
    assert np.mean(np.exp(1j * move.heading)) == pytest.approx(alpha * np.exp(1j * (math.pi - 0.1)), abs=0.01)
    assert np.mean(move.length > 0.8) == pytest.approx((0.8 / 0.5) ** (1 - mu), abs=0.01)
    assert (move.length.min(), move.length.max()) == pytest.approx((0.5, 1), abs=1e-3)


def test_a_quarter_circle_on_two_wheels():
    pose = geometry.roll(np, (0, 0, 0), 0.9 * math.pi / 2, 1.1 * math.pi / 2, 0.2)
    assert pose == pytest.approx((1, 1, math.pi / 2))


@pytest.mark.parametrize(
    ("x", "dx", "dy", "share"),
    [(0.5, 0.2, 0, 1), (0.5, 1, 0, 0.5), (0.5, -1, 2, 0.25), (1, 0, 0.2, 1), (1.1, 0.1, 0, 0), (1.1, -0.5, 0, 1)],
)
def test_moves_are_shortened_at_the_edge(x, dx, dy, share):
    assert geometry.share_inside(np, x, 0.5, dx, dy, (0, 1, 0, 1)) == pytest.approx(share)
