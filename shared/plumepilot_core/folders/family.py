"""A family of models: those that do one task, and whose folders are read and written in one way."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from plumepilot_core.folders.common import About
from plumepilot_core.rules.table import RuleTable


class Task(StrEnum):
    """What a model is for. The values are the words by which messages call such models."""

    TRACK = "trackers"
    BELIEF = "beliefs"
    EXPLORE = "explorers"
    POMDP = "policies"
    TABLE = "tables"
    ASTEROIDS = "asteroids"


class Model(Protocol):
    """What the models of all families have."""

    @property
    def kind_name(self) -> str:
        """The `kind` of its model.json."""

    @property
    def tables(self) -> dict[str, RuleTable]:
        """Its rule tables, by the names of their files."""


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Family(Generic[M]):
    task: Task
    does: str  # for messages, as in "plume tracks plumes"
    example: str  # likewise, as in "an explorer is needed here"
    kinds: Collection[str]
    read: Callable[[Path, About], M]  # from a folder and its model.json
    files: Callable[[M], dict[str, str]]  # each text file of a model's folder, by its name
