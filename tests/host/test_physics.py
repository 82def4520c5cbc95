"""The simulator against physics and against the scenarios' definitions."""

from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core.files.toml_settings import Span
from plumepilot_host.air import puffs
from plumepilot_host.air.wind import NODES
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.sim import sensors
from plumepilot_host.sim.plume import world
from plumepilot_host.sim.plume.trials import make_air, make_trials


def varied(name, **sections):
    scenario = load_scenario(name)
    return replace(scenario, **{key: replace(getattr(scenario, key), **value) for key, value in sections.items()})


def record(scenario, plumes=30):
    air = make_air(scenario, Purpose.TRAIN, 0, range(plumes))
    return np.asarray(air.record.puffs), np.asarray(air.record.wind), air.values


def across(field, x, ys):
    """Concentration on a line across the wind, [plumes, frames, ys]."""
    return np.stack(
        [puffs.concentration(np, np.unstack(field[:, ::4], axis=-2), np.float32(x), np.float32(y)) for y in ys], axis=-1
    )


STEADY = {"gusts": Span(0, 0)}


@pytest.mark.parametrize("x", [10, 20, 30])
def test_the_mean_plume_is_the_gaussian_plume_of_theory_and_carries_all_the_mass(x):
    ys = np.linspace(-5, 5, 51)
    profile = across(record(varied("wide", wind=STEADY))[0], x, ys).mean(axis=(0, 1))
    variance = 0.001 + (0.001 + 2 * 0.02) * (x - 5)  # the puffs' own size, and Fickian scatter, at 1 m/s
    assert np.average(ys**2, weights=profile) == pytest.approx(variance, rel=0.1)
    # The plume is round, so this is its whole cross-section; at 1 m/s it is also the flux.
    flux = np.trapezoid(profile, ys) * np.sqrt(2 * np.pi * variance)
    assert flux == pytest.approx(10 * 8.3e8, rel=0.08)


def test_a_puff_keeps_its_mass_as_it_grows():
    field = record(varied("wide", wind=STEADY, puffs={"diffusivity": Span(0, 0)}))[0]
    alive = field[:, :, 2] > puffs.GONE
    mass = np.exp(field[:, :, 2][alive]) * (np.pi / field[:, :, 3][alive]) ** 1.5
    np.testing.assert_allclose(mass, 8.3e8, rtol=1e-4)
    assert alive.sum(axis=-1).mean() == pytest.approx(10 * 45, rel=0.02)


@pytest.mark.parametrize("name", ["paper", "wide"])
def test_halving_the_time_step_changes_no_statistic(name):
    def statistics(time_step):
        field = record(varied(name, puffs={"time_step": time_step}), 150)[0]
        level = np.log1p(across(field, 15, np.linspace(-3, 3, 7)))
        near = (field[:, :, 2] > puffs.GONE) & (np.abs(field[:, :, 0] - 15) < 1)
        return level.mean(), (level > 10).mean(), field[:, :, 1][near].std(), near.mean()

    assert statistics(0.25) == pytest.approx(statistics(0.5), rel=0.08)


@pytest.mark.parametrize(("name", "gusts"), [("wide", 0.2), ("gusty", 0.35)])
def test_gusts_have_their_stated_strength_all_along_the_centre_line(name, gusts):
    wind = record(load_scenario(name), 100)[1].reshape(-1, 2, NODES, NODES)[..., NODES // 2]
    np.testing.assert_allclose(wind.mean(axis=0), np.broadcast_to([[1], [0]], (2, NODES)), atol=0.02)
    np.testing.assert_allclose(wind.std(axis=0), gusts, rtol=0.08)


def test_the_papers_gusts_fade_downwind_as_linear_theory_says():
    wind = record(load_scenario("paper"), 150)[1][:, 40:].reshape(-1, 2, NODES, NODES)[:, 1, :, NODES // 2].std(axis=0)
    assert wind[0] == pytest.approx(0.35 / 2**0.5, rel=0.12)  # midway between two independent corners
    decay = (np.sqrt(1 + 4j * 0.2 * 5).real - 1) / (2 * 5)  # of a wave of 0.2 rad/s, at 1 m/s, with K / 2 = 5
    assert wind[2] / wind[0] == pytest.approx(np.exp(-10 * decay), rel=0.15)


def test_shift_turns_the_wind_once_to_either_side():
    wind = record(varied("shift", wind=STEADY))[1][..., 0]
    angles = np.degrees(np.arctan2(wind[..., 1], wind[..., 0]))
    assert np.abs(angles[:, 0]).max() == 0
    assert np.ptp(angles[:, 33:], axis=1).max() < 1e-3
    assert 20 <= np.abs(angles[:, -1]).min() < np.abs(angles[:, -1]).max() <= 45
    assert angles.min() < 0 < angles.max()


def test_the_room_has_its_stated_level_one_metre_downwind():
    middle = {"x": Span(1.5, 1.5), "y": Span(1.9, 1.9)}
    field, _, v = record(varied("room", source=middle, puffs={"loop": 200.0}), 20)
    angle = np.radians(v["wind.direction"])[:, None]
    ratios = (
        puffs.concentration(np, np.unstack(field, axis=-2), 1.5 + np.cos(angle), 1.9 + np.sin(angle)).mean(axis=1)
        / v["puffs.level"]
    )
    assert ratios.mean() == pytest.approx(1, abs=0.15)


def test_closed_walls_hold_every_puff_and_the_eddy_does_not_fling_them_out():
    field = record(varied("closed", wind=STEADY, puffs={"loop": 10.0, "diffusivity": Span(0, 0)}), 5)[0][:, 0]
    for x, y, peak, _ in field:
        x, y = x[peak > puffs.GONE], y[peak > puffs.GONE]
        assert 0 <= x.min() < x.max() <= 3.04
        assert 0 <= y.min() < y.max() <= 3.75
        assert np.ptp(np.sin(np.pi * x / 3.04) * np.sin(np.pi * y / 3.75)) < 0.1  # the stream function


@pytest.mark.parametrize("name", ["wide", "train-room"])
def test_the_sorted_look_up_of_training_agrees_with_the_full_sum(name):
    scenario, numbers, random = load_scenario(name), range(4), np.random.default_rng(0)
    x, y = random.uniform(*scenario.area.x, (4, 2000)), random.uniform(*scenario.area.y, (4, 2000))
    levels = []
    for sort in (False, True):
        trials = make_trials(scenario, Purpose.TRAIN, 0, numbers, make_air(scenario, Purpose.TRAIN, 0, numbers, sort))
        assert bool(trials.setup.window) == sort
        levels.append(np.log((1 if name == "wide" else 2000) + world.gas_at(trials, np.full_like(x, 9), x, y)))
    assert np.ptp(levels[0]) > 1
    assert np.mean(np.abs(levels[0] - levels[1]) < 0.1) > 0.98


def expose_for(sensor, state, gas, seconds, **changes):
    v = {"gas.rise": 3, "gas.decay": 15, "gas.repeat": 2.3, "gas.phase": 0, "gas.noise": 0, "gas.background": 2000}
    v |= {"faults.drift": 0, "faults.saturated_from": 0, "faults.saturated_for": 0}
    v |= {f"gas.{name}": value for name, value in changes.items()}
    states = [sensors.settled(np, sensor, v, state, 0)]
    for time in np.arange(0.1, seconds + 0.05, 0.1):
        states.append(sensors.expose(np, sensor, v, states[-1], gas, time, 0.1, 0))
    return np.array(states)


def test_the_pms7003_lags_repeats_and_saturates():
    response, counts = expose_for("pms7003", 0, 100_000, 12).T
    assert response[30] == pytest.approx(100_000 * (1 - np.exp(-1)))
    assert np.unique(counts).tolist() == pytest.approx([2000, 2000 + 100_000 * (1 - np.exp(-2.3 / 3)), 65535], rel=0.01)


def test_a_metal_oxide_sensor_holds_most_of_its_response_after_two_seconds():
    response = expose_for("mox", 1e6, 0, 2, decay=15.71)[:, 0] + 1
    assert response[-1] / response[0] == pytest.approx(0.88, abs=0.005)
    assert np.ptp(expose_for("mox", 0, 1e6, 3)[:, 0]) == pytest.approx(response[0] * (1 - np.exp(-1)))
