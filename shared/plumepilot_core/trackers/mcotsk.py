"""The controller of Chen et al., doi:10.1017/S0263574722001321: MCOTSK sets the parameters of a Lévy taxis step."""

from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.moves.kind import Action, Kind, no_memory
from plumepilot_core.rules import fuzzy
from plumepilot_core.rules.variables import RuleLayout, Setting, Variable
from plumepilot_core.sensing.senses import Senses
from plumepilot_core.trackers.levy import PARAMETERS, taxis

INPUTS = (
    Variable("C", 0, 30, "", "log-rescaled concentration", "C is absent|low|middling|high|extreme"),
    Variable("dC", -30, 30, "", "change of C since the last step", "C is plunging|falling|steady|rising|soaring"),
)
_ANY = (-1e6, 1e6)  # the range of a learnt number
SETTINGS = tuple(Setting(f"{to.name}_bias", 0, *_ANY, "", f"added to {to.name} before tanh") for to in PARAMETERS)
COLUMNS = (
    Setting("norm_gain", 1, *_ANY, "", "gain of the layer normalisation"),
    Setting("norm_bias", 0, *_ANY, "", "bias of the layer normalisation"),
)


def actor(xp: Namespace, params: Params, x: Array, keep: Array = 1.0) -> tuple[Array, Array]:
    """From x = (C, dC) to mu, alpha and beta, each before its tanh, and the rules' shares."""
    outputs, shares = fuzzy.mcotsk(xp, params, x, keep)
    bias = xp.stack([params[setting.name] for setting in SETTINGS])
    return outputs + bias, shares


def table(xp: Namespace, params: Params, inputs: list[Array]) -> tuple[list[Array], Array]:
    """From C and dC to mu, alpha and beta, each within its range, and the rules' shares."""
    outputs, shares = actor(xp, params, xp.stack(inputs))
    settings = (xp.tanh(outputs) + 1) / 2
    return [to.low + (to.high - to.low) * settings[i] for i, to in enumerate(PARAMETERS)], shares


def step(xp: Namespace, params: Params, memory: tuple[()], senses: Senses, noise: Array) -> tuple[tuple[()], Action]:
    inputs = [senses.now.concentration, senses.rise]
    outputs, shares = LAYOUT.infer(xp, params, inputs)
    settings = [(value - to.low) / (to.high - to.low) for value, to in zip(outputs, PARAMETERS, strict=True)]
    return memory, taxis(xp, senses.now, settings, noise)._replace(shares=shares, inputs=inputs)


LAYOUT = RuleLayout(INPUTS, PARAMETERS, COLUMNS, most_rules=1000, table=table)
# The paper has no reflex for corners.
KIND = Kind("mcotsk", "the paper's MCOTSK and Lévy taxis", no_memory, step, SETTINGS, LAYOUT, escapes=False)
