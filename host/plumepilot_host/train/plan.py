"""From the options that a user gave to a training run, new or resumed."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.model import Model, load_model
from plumepilot_core.trackers import KINDS
from plumepilot_host.train import checkpoint, evolve
from plumepilot_host.train.blank import blank_model

LENGTHS = ("generations", "episodes")  # the options that a resumed run may change


class Training(NamedTuple):
    unit: str
    total: int
    progress: Iterator[tuple[int, str]]  # training runs as this is read


def plan_training(out: Path, resume: bool = False, **given: Any) -> Training:
    """`given` holds the command's options; None or empty means not given."""
    given = {name: value for name, value in given.items() if value not in (None, ())}
    plan: dict[str, Any] = {}
    saved = None
    if resume:
        plan, saved = checkpoint.load(out)
        before = {name: tuple(v) if isinstance(v, list) else v for name, v in plan["options"].items()}
        before |= {"method": plan["method"]} | plan["about"]["origin"]
        for name, value in given.items():
            if name not in LENGTHS and before.get(name) != value:
                raise InputError(f"{out} was begun with another {_flag(name)}, which cannot change on --resume")
        given = before | given
    else:
        checkpoint.refuse_to_overwrite(out)

    method = given.pop("method", "es")
    if method == "ddpg":
        from plumepilot_host.train import ddpg

        paper = _options(ddpg.Options, method, given)
        if len(paper.scenarios) != 1:
            raise InputError("--method ddpg takes one --scenario")
        return Training("episode", paper.episodes, ddpg.train(paper, out, _about(method, {}, paper), saved))

    if "start" in given and "kind" in given:
        raise InputError("give --from or --kind, not both")
    origin = {"start": given.pop("start")} if "start" in given else {"kind": given.pop("kind", "plume")}
    # A trained model needs a finer search than a blank one.
    options = _options(evolve.Options, method, ({"sigma": 0.1} if "start" in origin else {}) | given)
    if saved:
        params = {name.removeprefix("start."): value for name, value in saved.items() if name.startswith("start.")}
        start = Model(KINDS[plan["kind"]], params, tuple(plan["rules"]))
    else:
        start = load_model(origin["start"]) if "start" in origin else _blank(origin["kind"])
        start.need_table("trained here")
    return Training(
        "generation", options.generations, evolve.train(start, options, out, _about(method, origin, options), saved)
    )


def _blank(kind: str) -> Model:
    if kind == "mcotsk":
        raise InputError("MCOTSK starts with --method ddpg; to evolve one, use --from mcotsk-bor")
    if kind not in KINDS:
        raise InputError(f"unknown kind {kind!r}; {suggest(kind, KINDS)}")
    return blank_model(KINDS[kind])


def _flag(name: str) -> str:
    return {"start": "--from", "scenarios": "--scenario"}.get(name, f"--{name}")


def _options(cls: Any, method: str, given: dict[str, Any]) -> Any:
    for name in given.keys() - {entry.name for entry in fields(cls)}:
        raise InputError(f"{_flag(name)} does not apply to --method {method}")
    return cls(**given)


def _about(method: str, origin: dict[str, str], options: Any) -> dict[str, Any]:
    words = ["plumepilot", "train", "plume", "--method", method]
    for name, value in (origin | asdict(options)).items():
        for each in value if isinstance(value, tuple) else [value]:
            words += [_flag(name), str(each)]
    return {"command": shlex.join([*words, "--out", "DIR"]), "origin": origin}
