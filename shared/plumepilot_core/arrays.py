"""Conventions for code that runs on numpy and on JAX.

Such functions take the array namespace `xp` first. Named axes (inputs, rules, particles) lead, and batch axes trail:
the robot passes scalars, and the host passes [trials, members] arrays through the same lines. Trailing batch axes are
what lets XLA use the processor's vector lanes.
"""

import math
from typing import Any, TypeAlias

Namespace: TypeAlias = Any  # numpy or jax.numpy
Array: TypeAlias = Any  # a float, or an array of either kind
Params: TypeAlias = dict[str, Array]

TINY = 1e-9  # keeps divisions finite


class Floats:
    """The namespace for Python's own floats, as far as plain TSK rules need one."""

    maximum, exp = max, math.exp


def ease(old: Array, new: Array, rate: Array) -> Array:
    """Move `old` by the share `rate` of the way to `new`."""
    return old + rate * (new - old)
