"""From the options that a user gave to a training run, new or resumed."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.catalogue import family_of, load_belief, load_from, load_model
from plumepilot_core.errors import InputError, suggest
from plumepilot_core.trackers import KINDS, guided
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_device.config.load import load_chassis
from plumepilot_host.train import checkpoint
from plumepilot_host.train.blank import blank_model
from plumepilot_host.train.checkpoint import Training
from plumepilot_host.train.pool import Pool, locally

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

LENGTHS = ("generations", "episodes", "rounds")  # the options that a resumed run may change


def _begin(
    task: str, out: Path, resume: bool, force: bool, given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], Any]:
    """All the options; and the plan and arrays of a run that is resumed. None or empty means not given."""
    given = {name: value for name, value in given.items() if value not in (None, ())}
    if not resume:
        checkpoint.refuse_to_overwrite(out, force)
        return given, {}, None
    plan, saved = checkpoint.load(out, force)
    if (begun := plan.get("task", "plume")) != task:
        raise InputError(f"{out} was begun by `train {begun}`, so only that can resume it")
    before = {name: tuple(v) if isinstance(v, list) else v for name, v in plan["options"].items()}
    before |= {"method": plan["method"]} | plan["about"]["origin"]
    for name, value in given.items():
        if name not in LENGTHS and before.get(name) != value:
            raise InputError(f"{out} was begun with another {_flag(name)}, which cannot change on --resume")
        if name in LENGTHS and value < (done := checkpoint.steps_done(saved)):
            raise InputError(f"{out} has done {done} {name} already, and --resume cannot go back to {value}")
    return before | given, plan, saved


def plan_training(out: Path, resume: bool = False, pool: Pool = locally, force: bool = False, **given: Any) -> Training:
    """Of a plume tracker. `given` holds the command's options."""
    given, plan, saved = _begin("plume", out, resume, force, given)
    method = given.pop("method", "es")
    if method == "ddpg":
        from plumepilot_host.train import ddpg

        paper = _options(ddpg.Options, method, given)
        if len(paper.scenarios) != 1:
            raise InputError("--method ddpg takes one --scenario")
        if pool is not locally:
            raise InputError("--cluster spreads a population, and --method ddpg has none")
        return Training("episode", paper.episodes, ddpg.train(paper, out, _about("plume", method, {}, paper), saved))

    from plumepilot_host.train import evolve, plumes

    if "start" in given and "kind" in given:
        raise InputError("give --from or --kind, not both")
    origin = {"start": given.pop("start")} if "start" in given else {"kind": given.pop("kind", guided.KIND.name)}
    # A model that is good already needs a finer search than a crude one.
    good = "start" in origin or origin["kind"] in ("plume", guided.KIND.name)
    finer = {"sigma": 0.1} if good and method == "es" else {}
    options = _options(evolve.Options if method == "es" else evolve.PerturbOptions, method, finer | given)
    if saved:
        start = TrackerModel(KINDS[plan["kind"]], checkpoint.start_of(saved), tuple(plan["rules"]))
    else:
        start = load_model(origin["start"]) if "start" in origin else _blank(origin["kind"])
        start.need_table("trained here")
    about = _about("plume", method, origin, options)

    def run() -> Iterator[tuple[int, str]]:
        with contextlib.closing(plumes.PlumeScorer(start, options)) as arena:
            yield from evolve.train(start, options, out, about, partial(arena.play, pool=pool), saved, arena.places)

    return Training("generation", options.generations, run())


def plan_tables(
    task: str, out: Path, resume: bool = False, pool: Pool = locally, force: bool = False, **given: Any
) -> Training:
    """Of the asteroid pilot, or of a user's own table."""
    from plumepilot_host.train import evolve, tables

    given, _, saved = _begin(task, out, resume, force, given)
    method, origin = given.pop("method", "es"), {str(n): given.pop(n) for n in ("start", "score", "gym") if n in given}
    if task == "asteroids":
        import plumepilot_host.asteroids.controllers  # noqa: F401  # says what to install, if the game is missing

        origin.setdefault("start", "asteroids-hand")
    elif "start" not in origin or len(origin) != 2:
        raise InputError("give the table's folder with --from, and either --score FILE.py:NAME or --gym ID")
    options = _options(evolve.TableOptions if method == "es" else evolve.PerturbTableOptions, method, given)
    start = load_from(family_of(task), out if saved and (out / "model.json").exists() else origin["start"])
    start, about = (
        replace(start, params=checkpoint.start_of(saved)) if saved else start,
        _about(task, method, origin, options),
    )

    def run() -> Iterator[tuple[int, str]]:
        with tables.scoring(start, origin, options, pool) as play:
            yield from evolve.train(start, options, out, about, play, saved)

    return Training("generation", options.generations, run())


def plan_exploring(
    out: Path, resume: bool = False, pool: Pool = locally, force: bool = False, **given: Any
) -> Training:
    """Of an explorer's network."""
    from plumepilot_host.train import explore

    given, plan, saved = _begin("explore", out, resume, force, given)
    method, origin = given.pop("method", "es"), {"robot": given.pop("robot")} if "robot" in given else {}
    options: explore.GaOptions | explore.EsOptions
    if method == "ga":
        options = _options(explore.GaOptions, method, given)
    else:
        options = _options(explore.EsOptions, method, given)
    # A resumed run keeps its robot, though the file may have been calibrated since.
    robot = (
        plan["about"]["robot"] if plan else (load_chassis(Path(origin["robot"])) if origin else EMIR_CHASSIS)._asdict()
    )
    about = _about("explore", method, origin, options) | {"robot": robot}
    return Training("generation", options.generations, explore.train(options, out, about, pool, saved))


def plan_belief(out: Path, resume: bool = False, pool: Pool = locally, force: bool = False, **given: Any) -> Training:
    """Of the belief: from scratch, or adapting one that is given as `start`."""
    from plumepilot_host.train.belief import rounds

    given, _, saved = _begin("belief", out, resume, force, given)
    given.pop("method", None)
    origin = {"start": given.pop("start")} if "start" in given else {}
    options = _options(rounds.Options, "belief", (rounds.ADAPTING if origin else {}) | given)
    start = load_belief(origin["start"]) if origin and not saved else rounds.blank_belief(options.seed)
    about = _about("belief", "", origin, options)
    return Training("round", options.rounds, rounds.train(start, options, out, about, saved))


def _blank(kind: str) -> TrackerModel:
    if kind == "mcotsk":
        raise InputError("MCOTSK starts with --method ddpg; to evolve one, use --from mcotsk-bor")
    if kind == "plume":  # the name of the default model, and the kind of earlier releases' one
        return blank_model(guided.KIND)
    if kind not in KINDS:
        raise InputError(f"unknown kind {kind!r}; {suggest(kind, KINDS)}")
    return blank_model(KINDS[kind])


def _flag(name: str) -> str:
    return {"start": "--from", "scenarios": "--scenario"}.get(name, f"--{name}")


def _options[T: DataclassInstance](cls: type[T], method: str, given: dict[str, Any]) -> T:
    for name in given.keys() - {entry.name for entry in fields(cls)}:
        raise InputError(f"{_flag(name)} does not apply to --method {method}")
    return cls(**given)


def _about(task: str, method: str, origin: dict[str, str], options: DataclassInstance) -> dict[str, Any]:
    words = ["plumepilot", "train", task, *(["--method", method] if method else [])]
    for name, value in (origin | asdict(options)).items():
        for each in value if isinstance(value, tuple) else [value]:
            words += [_flag(name), str(each)]
    return {"command": shlex.join([*words, "--out", "DIR"]), "origin": origin}
