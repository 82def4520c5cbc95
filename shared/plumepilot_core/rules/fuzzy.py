"""Takagi-Sugeno-Kang inference with Gaussian sets: the plain form, and the paper's MCOTSK."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params


class Rule(NamedTuple):
    """A plain rule holds only the terms that it uses, so a readable table is also a fast one."""

    sets: dict[int, tuple[Array, Array]]  # centre and width, by the input's index
    constants: tuple[Array, ...]  # for each output
    slopes: tuple[dict[int, Array], ...]  # for each output, by the input's index
    log_weight: Array

    def in_floats(self) -> "Rule":
        """The same rule, in Python's own floats."""
        sets = {d: (float(centre), float(width)) for d, (centre, width) in self.sets.items()}
        slopes = tuple({d: float(slope) for d, slope in of_output.items()} for of_output in self.slopes)
        return Rule(sets, tuple(map(float, self.constants)), slopes, float(self.log_weight))


def tsk(xp: Namespace, rules: Sequence[Rule], x: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The outputs, and each rule's share in them."""
    logs = [
        rule.log_weight - 0.5 * sum(((x[d] - centre) / width) ** 2 for d, (centre, width) in rule.sets.items())
        for rule in rules
    ]
    # Normalising from logarithms gives an answer even far from every rule, where all the products underflow.
    top = reduce(xp.maximum, logs)
    firings = [xp.exp(xp.maximum(log - top, -60)) for log in logs]
    scale = 1 / sum(firings)
    outputs = []
    for p in range(len(rules[0].constants)):
        total = 0.0
        for rule, firing in zip(rules, firings, strict=True):
            conclusion = rule.constants[p]
            for d, slope in rule.slopes[p].items():
                conclusion = conclusion + slope * x[d]
            total = total + firing * conclusion
        outputs.append(scale * total)
    return outputs, [firing * scale for firing in firings]


def mcotsk(xp: Namespace, params: Params, x: Array, keep: Array = 1.0) -> tuple[Array, Array]:
    """The outputs [P] before their bias, and each rule's say [R]: firing, DropRule, layer normalisation and ReLU.

    x is [D], centres and widths are [D, R], constants [P, R] and slopes [P, D, R]. `keep` is DropRule's, in training.
    """
    logs = -0.5 * xp.mean((x[:, None] - params["centres"]) ** 2 / (params["widths"] ** 2 + 1e-8), axis=0)
    firing = xp.exp(xp.maximum(logs - xp.max(logs, axis=0), -30))
    firing = keep * firing / xp.sum(firing, axis=0)
    centred = firing - xp.mean(firing, axis=0)
    normal = centred / xp.sqrt(xp.mean(centred**2, axis=0) + 1e-5)
    says = xp.maximum(params["norm_gain"] * normal + params["norm_bias"], 0)
    conclusions = sum((params["slopes"][:, d] * x[d] for d in range(len(x))), params["constants"])
    return xp.sum(conclusions * says[None], axis=1), says
