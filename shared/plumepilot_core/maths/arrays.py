"""Conventions for code that runs on numpy and on JAX.

Such functions take the array namespace `xp` first. Named axes (inputs, rules, particles) lead, and batch axes trail:
the robot passes scalars, and the host passes [trials, members] arrays through the same lines. Trailing batch axes are
what lets XLA use the processor's vector lanes.
"""

import math
from typing import Any, TypeAlias

from plumepilot_core.errors import InputError

Namespace: TypeAlias = Any  # numpy or jax.numpy
Array: TypeAlias = Any  # a float, or an array of either kind
Params: TypeAlias = dict[str, Array]

TINY = 1e-9  # keeps divisions finite


class Floats:
    """The namespace for Python's own floats, as far as plain TSK rules need one."""

    maximum, exp = max, math.exp


def finite(value: object, count: int, what: str) -> list[float]:
    """A caller's `count` numbers, or one by itself if that is 0. `what` says what they must be."""
    try:
        numbers = [float(each) for each in (value if count else [value])]  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        numbers = []
    if isinstance(value, str) or len(numbers) != max(count, 1) or not all(map(math.isfinite, numbers)):
        raise InputError(f"{what}, in finite numbers, not {value!r:.80}")
    return numbers


def ease(old: Array, new: Array, rate: Array) -> Array:
    """Move `old` by the share `rate` of the way to `new`."""
    return old + rate * (new - old)


def leading(xp: Namespace, values: Array, batch: Array) -> Array:
    """A list of values as a new first axis, ready to broadcast against arrays that are shaped as `batch` is."""
    return xp.reshape(values, (-1, *[1] * xp.ndim(batch)))
