"""Takagi-Sugeno-Kang inference with Gaussian sets.

For D inputs, R rules and P outputs: x is [D], centres and widths are [D, R], constants [P, R] and slopes [P, D, R].
An infinite width means that the rule does not look at that input.
"""

from plumepilot_core.arrays import Array, Namespace, Params


def log_firing(xp: Namespace, params: Params, x: Array) -> Array:
    """Logarithm of the product of each rule's memberships, [R]."""
    return -0.5 * xp.sum((x[:, None] - params["centres"]) ** 2 / (params["widths"] ** 2 + 1e-8), axis=0)


def softmax(xp: Namespace, logs: Array) -> Array:
    # Normalising from logarithms gives an answer even far from every rule, where all products underflow.
    strengths = xp.exp(logs - xp.max(logs, axis=0))
    return strengths / xp.sum(strengths, axis=0)


def blend(xp: Namespace, params: Params, x: Array, shares: Array) -> Array:
    """The rules' linear conclusions, weighted by `shares` and summed, [P]."""
    conclusions = params["constants"] + xp.sum(params["slopes"] * x[None, :, None], axis=1)
    return xp.sum(conclusions * shares[None], axis=1)


def tsk_shares(xp: Namespace, params: Params, x: Array) -> Array:
    """Each rule's say in a plain TSK system; they sum to 1."""
    return softmax(xp, log_firing(xp, params, x) + xp.log(params["weight"]))


def mcotsk_shares(xp: Namespace, params: Params, x: Array, keep: Array = 1.0) -> Array:
    """Each rule's say in MCOTSK: firing, DropRule (`keep`, in training), layer normalisation and ReLU."""
    firing = keep * softmax(xp, log_firing(xp, params, x) / x.shape[0])
    centred = firing - xp.mean(firing, axis=0)
    normal = centred / xp.sqrt(xp.mean(centred**2, axis=0) + 1e-5)
    return xp.maximum(params["norm_gain"] * normal + params["norm_bias"], 0)
