"""load_tracker in a little simulator that shares nothing with the one that trained it."""

import math
import subprocess
import sys

import numpy as np
import pytest

from plumepilot_core import InputError, load_tracker
from plumepilot_core.catalogue import kind_of
from plumepilot_core.folders.common import shipped_names
from plumepilot_core.maths.geometry import rotate
from plumepilot_core.trackers import KINDS
from robots import ROOT


def snaking_plume(x, y, step):
    """A source at the origin in a wind towards +x."""
    width = 0.4 + 0.08 * max(x, 0)
    across = y - 0.1 * max(x, 0) * math.sin((step - x) / 5)
    return max(20 - 0.1 * abs(x) - 4 * (across**2 + min(x, 0) ** 2 * 20) / width**2, 0)


def search(model="plume", start=(20, 1), steps=150, field=snaking_plume, wind=1.0, seed=0, **frame):
    """The path and the first declaration, in the field's frame. The tracker works in a frame of its own."""
    scale, turn, gain, (shift_x, shift_y) = (
        frame.get(k, v) for k, v in {"scale": 1, "turn": 0, "gain": 1, "shift": (0, 0)}.items()
    )
    tracker, (x, y), heading, path, source = load_tracker(model, max_step=scale, seed=seed), start, 2.0, [], None
    for step in range(steps):
        px, py = rotate(np, x * scale, y * scale, turn)
        air = rotate(np, wind, wind * 0.1 * math.sin(step / 5), turn)
        move = tracker.step(gain * field(x, y, step), air, (px + shift_x, py + shift_y, heading + turn))
        assert 0 < move.length <= scale
        if move.source and source is None:
            source = rotate(np, (move.source[0] - shift_x) / scale, (move.source[1] - shift_y) / scale, -turn)
            assert move.uncertainty > 0
        heading = move.heading - turn
        x, y = x + move.length / scale * math.cos(heading), y + move.length / scale * math.sin(heading)
        x, y = np.clip(x, -8, 40), np.clip(y, -12, 12)
        path.append((x, y))
    return np.array(path), source


@pytest.mark.parametrize("start", [(20, 0), (25, 7), (15, -8), (30, -11.9)])
def test_it_finds_and_declares_the_source_and_stays_near_it(start):
    path, source = search(start=start, steps=200)
    assert math.hypot(*source) < 1.5
    assert np.median(np.hypot(*path[-40:].T)) < 4


@pytest.mark.parametrize("change", [{"scale": 0.05}, {"shift": (4e5, -6e6)}, {"wind": 7}])
def test_scale_origin_and_wind_speed_change_nothing(change):
    (path, source), (other_path, other_source) = search(steps=110), search(steps=110, **change)
    np.testing.assert_allclose(other_path, path, atol=1e-3)
    assert other_source == pytest.approx(source, abs=1e-3)


@pytest.mark.parametrize("change", [{"turn": 2.5}, {"gain": 0.5}])
def test_rotation_and_gain_change_only_what_the_belief_does(change):
    """Its cells lie along the caller's axes, and a network is never exactly blind to the gain."""
    (path, _), (other_path, _) = search("surge-cast", steps=40), search("surge-cast", steps=40, **change)
    np.testing.assert_allclose(other_path, path, atol=1e-3)
    assert math.hypot(*search(**change)[1]) < 1.5


def test_with_no_wind_it_climbs_the_gradient():
    path, _ = search(start=(12, 6), field=lambda x, y, _: max(20 - math.hypot(x, y), 0), wind=0)
    assert np.hypot(*path.T).min() < 1


@pytest.mark.parametrize("seed", range(5))
def test_stray_hits_are_not_a_source(seed):
    random = np.random.default_rng(seed)
    assert search(field=lambda *_: 20 * random.random() * (random.random() < 0.01), steps=300, seed=seed)[1] is None


@pytest.mark.parametrize("model", [name for name in shipped_names() if kind_of(name) in KINDS])
def test_every_model_copes_with_being_stuck_in_still_air(model):
    tracker, heading, headings = load_tracker(model), 0.0, []
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        for step in range(40):
            heading = tracker.step(step % 3 * 9.0, (0, 0), (0, 0, heading)).heading
            headings.append(heading)
    assert np.isfinite(headings).all()
    assert np.ptp(headings) > 1 or not KINDS[kind_of(model)].escapes


def test_the_seed_decides_the_search():
    paths = [search("mcotsk-bor", steps=10, seed=seed)[0] for seed in (1, 1, 2)]
    assert (paths[0] == paths[1]).all()
    assert (paths[0] != paths[2]).any()


@pytest.mark.parametrize("reading", [(math.nan, (1, 0), (0, 0, 0)), (1, (1, math.inf), (0, 0, 0)), (1, (1, 0), (0, 0))])
def test_a_bad_reading_is_refused_and_forgotten(reading):
    tracker = load_tracker()
    with pytest.raises(InputError):
        tracker.step(*reading)
    assert tracker.step(5, (1, 0), (0, 0, 0)) == load_tracker().step(5, (1, 0), (0, 0, 0))


def test_core_needs_numpy_alone():
    code = (
        "import sys, numpy, numpy.random; before = set(sys.modules); import plumepilot_core;"
        "plumepilot_core.load_tracker();"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {'numpy'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "shared", text=True).split() == [
        "plumepilot_core"
    ]
