"""Users' own classes and functions, named as FILE.py:NAME or MODULE:NAME."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from plumepilot_core.errors import InputError


def names_python(name: str) -> bool:
    """Whether an argument names code, and not a folder."""
    _, colon, attribute = name.rpartition(":")
    looks_like_code = name.endswith(".py") or (bool(colon) and attribute.isidentifier())
    return looks_like_code and not Path(name).is_dir()


def _load_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"own_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: no such file")
    sys.path.append(str(path.parent.resolve()))  # so that it can import the files beside it
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def load_callable(name: str) -> Callable[..., Any]:
    if name.endswith(".py") or ":" not in name:
        raise InputError(f"say which class or function of {name} to use, as in {name}:NAME")
    where, _, attribute = name.rpartition(":")
    if where.endswith(".py"):
        module = _load_file(Path(where))
    else:
        try:
            module = importlib.import_module(where)
        except ModuleNotFoundError as error:
            raise InputError(f"{name}: {error}") from error
    if not callable(getattr(module, attribute, None)):
        raise InputError(f"{where} has no class or function {attribute!r}")
    return getattr(module, attribute)
