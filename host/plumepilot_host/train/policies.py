"""`train pomdp`: from a file and a method to a model folder."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from plumepilot_core.catalogue import save_model
from plumepilot_core.errors import InputError
from plumepilot_core.files.access import write_atomically
from plumepilot_core.files.csv_tables import format_table
from plumepilot_core.pomdp.groups import read_groups
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_core.pomdp.reader import read_problem
from plumepilot_host.pomdp import explore, fdms
from plumepilot_host.pomdp.dynamics import Dynamics
from plumepilot_host.train.checkpoint import Training, refuse_to_overwrite

DEFAULTS: dict[str, dict[str, Any]] = {
    "votes": {"rules": 128, "groups": None},
    "fdms": {"samples": 3000, "threshold": 0.0},
    "tabular": {"samples": 3000},
    "network": {"samples": 3000},
}
MOST_STATES = 20_000
MOST_CELLS = 20_000_000  # samples times states, which the paper's methods hold whole


def plan_pomdp(
    file: Path, out: Path, method: str = "votes", seed: int = 0, force: bool = False, **given: Any
) -> Training:
    given = {name: value for name, value in given.items() if value is not None}
    unfit = [name for name in given if name not in DEFAULTS[method]]
    if unfit:
        raise InputError(f"--{unfit[0]} does not apply to --method {method}")
    refuse_to_overwrite(out, force)
    dynamics = Dynamics(read_problem(file))
    options = DEFAULTS[method] | given
    if dynamics.states > MOST_STATES:
        raise InputError(f"{file}: has {dynamics.states:,} states, and training is limited to {MOST_STATES:,}")
    if dynamics.states * options.get("samples", 0) > MOST_CELLS:
        raise InputError(f"--samples times the number of states is limited to {MOST_CELLS:,}; ask for fewer")
    flags = [word for name, value in given.items() for word in (f"--{name}", str(value))]
    command = shlex.join(
        ["plumepilot", "train", "pomdp", str(file), "--method", method, *flags, "--seed", str(seed), "--out", "DIR"]
    )
    about = {"command": command, "method": method, "seed": seed, **options}
    if method != "votes":
        return Training("step", 1, _by_the_paper(dynamics, out, about))

    from plumepilot_host.pomdp import distil

    own = read_groups(Path(options["groups"]), dynamics.problem.states) if options["groups"] else {}

    def run() -> Iterator[tuple[int, str]]:
        result = distil.Distilled()
        sign = dynamics.problem.sign
        with threadpool_limits(1):  # the products are small, and threads would only wait for each other
            yield from distil.distil(dynamics, options["rules"], own, seed, result)
        rows = [[size, f"{sign * tried.value:.6g}"] for size, tried in sorted(result.tried.items())]
        write_atomically(out / "sizes.csv", format_table([["rules", "value"], *rows]))
        values = {"value": sign * result.chosen.value, "solver_value": sign * result.solver_value}
        save_model(replace(result.chosen.model, training=about | values), out)

    return Training("step", distil.steps_of(options["rules"]), run())


def _by_the_paper(dynamics: Dynamics, out: Path, about: dict[str, Any]) -> Iterator[tuple[int, str]]:
    random = np.random.default_rng(about["seed"])
    samples = about["samples"]
    if about["method"] == "fdms":
        params, more = fdms.train(dynamics, samples, about["threshold"], random)
        model = PolicyModel("fdms", dynamics.problem, params=params, training=about | more)
    else:
        table, met = explore.q_table(dynamics, samples, random)
        if about["method"] == "network":
            layers = explore.q_network(dynamics, met, about["seed"])
        else:  # a table is one layer with no bias
            layers = {"layer1": np.float32(np.vstack([table, np.zeros(dynamics.actions)]))}
        model = PolicyModel("q-network", dynamics.problem, params=layers, training=about)
    save_model(model, out)
    yield 1, ""
