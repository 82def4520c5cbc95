"""An explorer's folder: model.json, with settings.csv or, for a network, a table of weights for each layer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.explorers import net
from plumepilot_core.explorers.kinds import KINDS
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

EXPLORER_KINDS = {name: kind.summary for name, kind in KINDS.items()}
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
        settings = KINDS[kind].settings
        params = read_settings(folder, settings) if settings else {}
        return ExplorerModel(kind, params, training=about["training"])
    model = ExplorerModel(kind, {}, _design(folder / "model.json", about), about["training"])
    for layer, takes, gives in zip(net.LAYERS, model.units, model.units[1:], strict=False):
        model.params[layer] = read_layer(folder / f"{layer}.csv", takes, gives)
    return model


def _design(path: Path, about: About) -> Design:
    hidden = about.get("hidden")
    inputs = str(about.get("input_function"))
    outputs = str(about.get("drives"))
    if type(hidden) is not int or not 1 <= hidden <= MOST_HIDDEN:
        raise InputError(f"{path}: 'hidden' must be a number of units from 1 to {MOST_HIDDEN}, not {hidden!r}")
    for name, value, known in (("input_function", inputs, net.INPUTS), ("drives", outputs, net.OUTPUTS)):
        if value not in known:
            raise InputError(f"{path}: {name!r} is {value!r}; {suggest(value, known)}")
    return Design(hidden, inputs, outputs)


def explorer_files(model: ExplorerModel) -> dict[str, str]:
    kind = KINDS[model.kind]
    files: dict[str, str] = {}
    more: dict[str, object] = {}
    if kind.settings:
        files["settings.csv"] = format_settings(kind.settings, model.params)
    if model.kind == "net":
        more = {
            "hidden": model.design.hidden,
            "input_function": model.design.inputs,
            "drives": model.design.outputs,
            "inputs": [each.listed for each in INPUTS],
            "outputs": [each.listed for each in model.outputs],
        }
        for layer, takes, gives in zip(net.LAYERS, model.units, model.units[1:], strict=False):
            files[f"{layer}.csv"] = format_layer(model.params[layer], takes, gives)
    return files | {"model.json": format_about(model.kind, kind.summary, more, model.training)}
