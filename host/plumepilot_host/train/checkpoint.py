"""A trainer's state between runs: plain arrays, and the plan that they belong to."""

import io
import json
import math
import re
import shlex
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.catalogue import AnyModel, load_any, model_bytes
from plumepilot_core.errors import InputError
from plumepilot_core.files.access import check_format, read_text, write_together
from plumepilot_core.files.csv_tables import format_table, with_new_numbers
from plumepilot_core.files.outputs import LIST, refuse_file_as_folder
from plumepilot_core.folders.common import find_model
from plumepilot_core.moves.step import settings_of
from plumepilot_core.trackers import KINDS
from plumepilot_core.trackers.model import NETWORK, RETIRED
from plumepilot_host.support.folder_lock import LOCK

FORMAT = 1
NAME = "checkpoint.npz"
CURVE = "curve.csv"
SAVE_SECONDS = 2.0  # the least time between two saves
RETIRED_ROW = re.compile(f"^({'|'.join(RETIRED)}),.*\n", re.MULTILINE)


class Training(NamedTuple):
    unit: str
    total: int
    progress: Iterator[tuple[int, str]]  # training runs as this is read


class Curve(NamedTuple):
    """The learning curve."""

    unit: str  # what a row is: a generation or an episode
    columns: dict[str, list[float]]


def refuse_to_overwrite(out: Path, force: bool) -> None:
    """A training is too costly to be replaced without consent, even by the command that made it."""
    refuse_file_as_folder(out)
    if not force and out.exists() and {path.name for path in out.iterdir()} - {LOCK, LIST}:
        raise InputError(
            f"{out} already exists; choose another --out, go on with its training by --resume, "
            "or replace its model with --force"
        )


def training_record(about: dict[str, Any], method: str, options: Any, unit: str, done: int) -> dict[str, Any]:
    """For model.json. The command makes the model as it is now, though the run may have been meant to go on."""
    words = shlex.split(about["command"])
    words[words.index(f"--{unit}s") + 1] = str(done)
    return about | {"command": shlex.join(words), "method": method, **asdict(options), f"{unit}s": done}


def steps_done(saved: dict[str, np.ndarray]) -> int:
    """The generations or episodes that a checkpoint has behind it."""
    return next(len(saved[name]) for name in ("costs", "history", "rewards") if name in saved)


class Saver:
    """Writes one run's folder. Only numbers and the training's record change, so users' notes stay."""

    def __init__(self, out: Path, resumed: bool, start: str | None = None) -> None:
        """A new run takes its notes from the model that it starts from, if that is given."""
        self._out = out
        self._fresh = not resumed
        self._start = find_model(start) if start and not resumed else None

    def save(self, model: AnyModel, curve: Curve, plan: dict[str, Any], arrays: dict[str, Any]) -> None:
        out = self._out
        texts = [_tables(model)]
        if not self._fresh and (out / "model.json").exists():
            texts.append(_tables(load_any(out)))
        # The checkpoint goes first and holds the model's text, so that a run killed between the files can still resume.
        data = io.BytesIO()
        np.savez(data, about=json.dumps({"format": FORMAT, "plan": plan, "texts": texts}), **arrays)
        files: dict[Path, str | bytes] = {out / NAME: data.getvalue()}
        for name, content in model_bytes(model).items():
            files[out / name] = _with_notes(self._start if self._fresh else out, name, content.decode())
        files[out / CURVE] = _with_notes(None if self._fresh else out, CURVE, _format_curve(curve))
        write_together(files)
        if self._fresh:
            (out / NETWORK).unlink(missing_ok=True)  # of a model that --force has replaced
        self._fresh = False


def _format_curve(curve: Curve) -> str:
    steps = enumerate(zip(*curve.columns.values(), strict=True), 1)
    rows = ([number, *(f"{value:.4g}" for value in values)] for number, values in steps)
    return format_table([[curve.unit, *curve.columns], *rows])


def _with_notes(folder: Path | None, name: str, text: str) -> str:
    """A file's new text, with whatever a user has added to the one of that name in the folder."""
    if not folder:
        return text
    path = folder / name
    if not path.exists() or text.encode().startswith(path.read_bytes()):
        return text
    if name.endswith(".csv"):
        return with_new_numbers(path, text)
    new = json.loads(text)
    old = json.loads(read_text(path))
    return json.dumps(new | old | {"training": new["training"]}, indent=2) + "\n"


def saving(steps: Iterator[tuple[int, str]], save: Callable[[], None]) -> Iterator[tuple[int, str]]:
    """Passes the steps on. Saves after the first, every few seconds, and at the end, also one that Ctrl-C brings."""
    saved_at = -math.inf
    unsaved = False
    try:
        for step in steps:
            unsaved = time.monotonic() - saved_at < SAVE_SECONDS
            if not unsaved:
                save()
                saved_at = time.monotonic()
            yield step
    finally:
        if unsaved:
            save()


def load(out: Path, force: bool = False) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The plan and arrays that were saved. With `force`, the model's numbers may have been edited since."""
    path = out / NAME
    if not path.exists():
        raise InputError(f"{out} has no {NAME}, so there is nothing to resume")
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        about = json.loads(str(arrays.pop("about")))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}); the model beside it can still be used") from error
    check_format(path, about.get("format"), FORMAT)
    if f"start.{RETIRED[0]}" in arrays:
        _without_declaring(about["plan"], arrays)
    about["texts"] = [{name: RETIRED_ROW.sub("", text) for name, text in each.items()} for each in about["texts"]]
    if not force and (out / "model.json").exists():
        _refuse_edited(out, about["texts"])
    return about["plan"], arrays


def _refuse_edited(out: Path, saved_texts: list[dict[str, str]]) -> None:
    """Each of the model's tables must be one that the training wrote."""
    for name, text in _tables(load_any(out)).items():
        if all(text != saved.get(name) for saved in saved_texts):
            raise InputError(
                f"{out / name} was edited after training, and --resume would undo that; "
                "allow it with --force, or train into a new --out, starting --from this one"
            )


def _without_declaring(plan: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Migrates the evolution of a tracker of format 1, whose genome had the settings of a declaration of its own."""
    for name in RETIRED:
        del arrays[f"start.{name}"]
    if plan["method"] == "es":
        first = len(settings_of(KINDS[plan["kind"]]))
        for name in ("mean", "steady"):
            arrays[name] = np.delete(arrays[name], np.s_[first : first + len(RETIRED)])


def _tables(model: AnyModel) -> dict[str, str]:
    """The text of each of its CSV files."""
    return {name: data.decode() for name, data in model_bytes(model).items() if name.endswith(".csv")}


def start_of(saved: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The numbers that an evolution began from."""
    return {name.removeprefix("start."): value for name, value in saved.items() if name.startswith("start.")}
