"""A batch of trials, ready to run: each one's conditions, air and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from plumepilot_core.maths.arrays import Array
from plumepilot_core.trackers.kind import NOISES
from plumepilot_host.air import puffs
from plumepilot_host.air.gridded import GriddedAir, load_grid
from plumepilot_host.scenarios.draw_plume import Purpose, Values, draw_air, draw_robot, generators
from plumepilot_host.scenarios.layout import Layout, recorded_layout
from plumepilot_host.scenarios.plume import Scenario

BATCH_BYTES = 64_000_000  # of recorded air


class Noise(NamedTuple):
    """Draws for each step, [steps, draws, trials, 1]. Every tracker meets the same ones."""

    tracker: Array  # uniform
    false_hit: Array  # uniform: whether, and how strong
    gas: Array  # normal, as are the rest
    wind: Array
    odometry: Array


@dataclass(frozen=True)
class Setup:
    """What is fixed when a trial is compiled. Scenarios that agree in this and in their sizes share one program."""

    sensor: str
    boundary: str
    needs_arrival: bool
    needs_declaration: bool
    window: int = 0
    guided: bool = False  # by a mission with a lidar: nothing stops its moves, and a contact is a collision


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trials:
    values: Values  # each [trials, 1]
    air: puffs.PuffRecord | GriddedAir
    noise: Noise
    area: Array  # x0, x1, y0, y1
    reachable: Array
    frame: Array  # seconds between states of the air
    setup: Setup = field(metadata={"static": True})

    @property
    def count(self) -> int:
        return len(self.values["start.x"])

    @property
    def steps(self) -> int:
        return len(self.noise.tracker) - 1


class Air(NamedTuple):
    values: Values
    record: puffs.PuffRecord | GriddedAir
    layouts: Sequence[Layout] = ()  # in a room with walls


def batch_size(scenario: Scenario, most: int = 50) -> int:
    return (
        most
        if scenario.recording.file
        else int(np.clip(BATCH_BYTES // (16 * scenario.slots * scenario.frames), 1, most))
    )


def make_air(scenario: Scenario, purpose: Purpose, seed: int, numbers: Sequence[int], sort: bool = False) -> Air:
    """One plume for each of the numbered trials."""
    randoms = generators(purpose, seed, numbers, 0)
    values = draw_air(scenario, randoms)
    if scenario.recording.file:
        grid = load_grid(Path(scenario.recording.file))
        return Air(
            values, grid, [recorded_layout(scenario, np.asarray(grid.blocked))] * len(numbers) if scenario.lidar else ()
        )
    if scenario.room:
        from plumepilot_host.air.furnish import furnish

        layouts, flowing = furnish(scenario, values, randoms, puffs.step_times(scenario).ravel())
        return Air(values, puffs.simulate(scenario, values, randoms, flowing), layouts)
    record = puffs.simulate(scenario, values, randoms)
    if sort and puffs.window_size(scenario) < scenario.slots:
        record = puffs.sort_puffs(scenario, values, record)
    return Air(values, record)


def make_trials(
    scenario: Scenario, purpose: Purpose, seed: int, numbers: Sequence[int], air: Air | None = None
) -> Trials:
    """The numbered trials. Training passes `air` to set new robots down in plumes that it already has."""
    air = air or make_air(scenario, purpose, seed, numbers)
    randoms = generators(purpose, seed, numbers, 1)
    blocked: list[np.ndarray | None] = [layout.no_start for layout in air.layouts] or [
        np.asarray(air.record.blocked) if isinstance(air.record, GriddedAir) else None
    ] * len(numbers)
    values = air.values | draw_robot(scenario, air.values, randoms, blocked)
    rows = scenario.goal.steps + 1
    uniform = np.stack([random.random((rows, NOISES + 2, 1), np.float32) for random in randoms], axis=2)
    normal = np.stack([random.standard_normal((rows, 5, 1), np.float32) for random in randoms], axis=2)
    by_path = scenario.goal.by == "path"
    window = puffs.window_size(scenario) if getattr(air.record, "ranks", None) is not None else 0
    return Trials(
        values={name: value.astype(np.float32)[:, None] for name, value in values.items()},
        air=air.record,
        noise=Noise(*np.split(uniform, [NOISES], axis=1), *np.split(normal, [1, 3], axis=1)),
        area=np.array([*scenario.area.x, *scenario.area.y], np.float32),
        reachable=np.array(scenario.reachable, np.float32),
        frame=np.float32(scenario.frame),
        setup=Setup(scenario.gas.sensor, scenario.area.boundary, by_path, not by_path, window),
    )


def until_declared(trials: Trials) -> Trials:
    """The same trials, going on after the arrival until the tracker has declared as well."""
    return replace(trials, setup=replace(trials.setup, needs_declaration=True))


def solid_cells(trials: Trials) -> np.ndarray | None:
    """[nx, ny]: the first trial's walls, if it has any."""
    if isinstance(air := trials.air, GriddedAir):
        return np.asarray(air.blocked)
    return np.reshape(air.flow.runs[0, 0] > air.flow.runs[0, 1], air.flow.blocked.shape[1:]) if air.flow else None
