"""A belief's folder: model.json, settings.csv, and a table for each layer of its network."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.folders.common import About, format_about, format_settings, read_settings
from plumepilot_core.folders.layers import format_layer, read_layer
from plumepilot_core.maths.arrays import Params
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.rules.variables import Setting
from plumepilot_core.source.clues import FEATURES
from plumepilot_core.source.network import LAYERS, VERDICTS

KIND = "belief"
SUMMARY = "a network that says where the source may be"
SETTINGS = (
    Setting("sure", 0.945, 0.5, 0.99999, "", "the chance that one spot must hold before the source is declared"),
    Setting("sure_at_last", 0.82, 0.5, 0.99999, "", "what that falls to while one spot goes on holding over half"),
    Setting("widen", 1, 0.3, 5, "", "factor that makes a declaration's radius hold nine times in ten"),
)


@dataclass(frozen=True)
class BeliefModel:
    params: Params  # float32: the settings, and the layers
    training: dict[str, Any] = field(default_factory=dict)
    kind = kind_name = KIND

    @property
    def fingerprint(self) -> str:
        """Differs between any two beliefs. A run log has it, so that a replay knows whether it is the same one."""
        numbers = b"".join(np.asarray(self.params[name], "<f4").tobytes() for name in sorted(self.params))
        return hashlib.sha256(numbers).hexdigest()[:16]

    @property
    def tables(self) -> dict[str, RuleTable]:
        return {}


def _names(layer: str) -> tuple[list[str], list[str]]:
    """Of the layer's inputs and outputs."""
    inputs, outputs = LAYERS[layer]
    takes = list(FEATURES) if layer == "read" else [f"in {n}" for n in range(1, inputs + 1)]
    gives = list(VERDICTS) if layer == "logit" else [f"out {n}" for n in range(1, outputs + 1)]
    return takes, gives


def read_belief(folder: Path, about: About) -> BeliefModel:
    layers = {layer: read_layer(folder / f"{layer}.csv", *_names(layer)) for layer in LAYERS}
    return BeliefModel(read_settings(folder, SETTINGS) | layers, about["training"])


def belief_files(model: BeliefModel) -> dict[str, str]:
    files = {f"{layer}.csv": format_layer(model.params[layer], *_names(layer)) for layer in LAYERS}
    files["settings.csv"] = format_settings(SETTINGS, model.params)
    files["model.json"] = format_about(KIND, SUMMARY, {}, model.training)
    return files
