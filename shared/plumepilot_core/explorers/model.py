"""An explorer's folder: model.json, with settings.csv or, for a network, a table of weights for each layer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.explorers import frontier, net, simple
from plumepilot_core.explorers.net import Design
from plumepilot_core.folders.common import (
    About,
    format_about,
    format_settings,
    read_settings,
)
from plumepilot_core.folders.layers import format_layer, read_layer
from plumepilot_core.maths.arrays import Params
from plumepilot_core.navigation.scans import SECTORS
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.rules.variables import Variable

EXPLORER_KINDS = {
    "frontier": "maps the room, and drives to where it would see most that is new",
    "net": "a network with no memory, from ten lidar sectors to the motors",
    "wall-follower": "keeps the wall on its right",
    "random-walk": "drives straight, and turns at random when something is in the way",
}
SETTINGS = {"frontier": frontier.SETTINGS, "wall-follower": simple.WALL_SETTINGS}
MOST_HIDDEN = 64
INPUTS = tuple(
    Variable(f"sector{n}", net.NEAREST, net.FARTHEST, "m", f"nearest return about {36 * n} degrees to the left", "")
    for n in range(SECTORS)
)


@dataclass(frozen=True)
class ExplorerModel:
    kind: str
    params: Params  # float32: the settings or the layers, by name
    design: Design = Design()  # of a network
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def kind_name(self) -> str:
        return self.kind

    @property
    def tables(self) -> dict[str, RuleTable]:
        return {}

    @property
    def outputs(self) -> tuple[Variable, ...]:
        meaning = "a share of the motors' range, before the PWM map"
        return tuple(Variable(name, -1, 1, "", meaning, "") for name in net.OUTPUTS[self.design.outputs])

    @property
    def units(self) -> list[list[str]]:
        """The names of a network's inputs, and of each layer's units."""
        hidden = [[f"{letter}{n + 1}" for n in range(self.design.hidden)] for letter in "ab"]
        return [[each.name for each in INPUTS], *hidden, [each.name for each in self.outputs]]


def read_explorer(folder: Path, about: About) -> ExplorerModel:
    kind = about["kind"]
    if kind != "net":
        params = read_settings(folder, SETTINGS[kind]) if kind in SETTINGS else {}
        return ExplorerModel(kind, params, training=about["training"])
    model = ExplorerModel(kind, {}, _design(folder / "model.json", about), about["training"])
    for layer, takes, gives in zip(net.LAYERS, model.units, model.units[1:], strict=False):
        model.params[layer] = read_layer(folder / f"{layer}.csv", takes, gives)
    return model


def _design(path: Path, about: dict[str, Any]) -> Design:
    hidden, inputs, outputs = about.get("hidden"), str(about.get("input_function")), str(about.get("drives"))
    if type(hidden) is not int or not 1 <= hidden <= MOST_HIDDEN:
        raise InputError(f"{path}: 'hidden' must be a number of units from 1 to {MOST_HIDDEN}, not {hidden!r}")
    for name, value, known in (("input_function", inputs, net.INPUTS), ("drives", outputs, net.OUTPUTS)):
        if value not in known:
            raise InputError(f"{path}: {name!r} is {value!r}; {suggest(value, known)}")
    return Design(hidden, inputs, outputs)


def explorer_files(model: ExplorerModel) -> dict[str, str]:
    files: dict[str, str] = {}
    more: dict[str, Any] = {}
    if model.kind in SETTINGS:
        files["settings.csv"] = format_settings(SETTINGS[model.kind], model.params)
    if model.kind == "net":
        more = dict(zip(("hidden", "input_function", "drives"), model.design, strict=True))
        more |= {"inputs": [each.listed for each in INPUTS], "outputs": [each.listed for each in model.outputs]}
        for layer, takes, gives in zip(net.LAYERS, model.units, model.units[1:], strict=False):
            files[f"{layer}.csv"] = format_layer(model.params[layer], takes, gives)
    return files | {"model.json": format_about(model.kind, EXPLORER_KINDS[model.kind], more, model.training)}
