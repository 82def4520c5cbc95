"""A trainer's state between runs: plain arrays, and the plan that they belong to."""

import io
import json
import math
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.any_model import AnyModel, load_any, model_bytes, save_model
from plumepilot_core.errors import InputError
from plumepilot_core.files import check_format, write_atomically
from plumepilot_core.tables import format_table

FORMAT = 1
NAME = "checkpoint.npz"
SAVE_SECONDS = 2.0


class Training(NamedTuple):
    unit: str
    total: int
    progress: Iterator[tuple[int, str]]  # training runs as this is read


class Curve(NamedTuple):
    """The learning curve."""

    unit: str  # what a row is: a generation or an episode
    columns: dict[str, list[float]]


def refuse_to_overwrite(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists; choose another --out, or go on with its training by --resume")


def save(out: Path, model: AnyModel, curve: Curve, plan: dict[str, Any], arrays: dict[str, Any]) -> None:
    # The checkpoint goes first and holds the model's text, so that a run killed between the files can still resume.
    texts = [_tables(model)] + ([_tables(load_any(out))] if (out / "model.json").exists() else [])
    data = io.BytesIO()
    np.savez(data, about=json.dumps({"format": FORMAT, "plan": plan, "texts": texts}), **arrays)
    write_atomically(out / NAME, data.getvalue())
    save_model(model, out)
    rows = (
        [n + 1, *(f"{value:.4g}" for value in row)] for n, row in enumerate(zip(*curve.columns.values(), strict=True))
    )
    write_atomically(out / "curve.csv", format_table([[curve.unit, *curve.columns], *rows]))


def saving(steps: Iterator[tuple[int, str]], save: Callable[[], None]) -> Iterator[tuple[int, str]]:
    """Passes the steps on. Saves after the first, every few seconds, and at the end, also one that Ctrl-C brings."""
    saved_at, unsaved = -math.inf, False
    try:
        for step in steps:
            if not (unsaved := time.monotonic() - saved_at < SAVE_SECONDS):
                save()
                saved_at = time.monotonic()
            yield step
    finally:
        if unsaved:
            save()


def load(out: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The plan and arrays that were saved."""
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
    if (out / "model.json").exists():
        for name, text in _tables(load_any(out)).items():
            if all(text != saved.get(name) for saved in about["texts"]):
                raise InputError(
                    f"{out / name} was edited after training, and --resume would undo that; "
                    "undo the edit, or train into a new --out, which for a tracker may start --from this one"
                )
    return about["plan"], arrays


def _tables(model: AnyModel) -> dict[str, str]:
    return {name: data.decode() for name, data in model_bytes(model).items() if name.endswith(".csv")}


def start_of(saved: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The numbers that an evolution began from."""
    return {name.removeprefix("start."): value for name, value in saved.items() if name.startswith("start.")}
