"""A model of any sort, for the commands that take any."""

from pathlib import Path

from plumepilot_core.explorers.model import ExplorerModel, explorer_files, load_explorer_model
from plumepilot_core.files.access import write_together
from plumepilot_core.folders.common import EXPLORER_KINDS, POLICY_KINDS, TABLE_KINDS, kind_of
from plumepilot_core.plain_tables.model import TableModel, load_table_model, table_files
from plumepilot_core.pomdp.model import PolicyModel, load_policy_model, policy_files
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.trackers.model import NETWORK, TrackerModel, load_model, model_files

AnyModel = TrackerModel | ExplorerModel | PolicyModel | TableModel
LOADERS = ((EXPLORER_KINDS, load_explorer_model), (POLICY_KINDS, load_policy_model), (TABLE_KINDS, load_table_model))
WRITERS = {TrackerModel: model_files, ExplorerModel: explorer_files, PolicyModel: policy_files, TableModel: table_files}


def load_any(name: str | Path) -> AnyModel:
    kind = kind_of(name)
    return next((load for kinds, load in LOADERS if kind in kinds), load_model)(name)


def tables_of(model: AnyModel) -> dict[str, RuleTable]:
    """Its rule tables, by the names of their files."""
    if isinstance(model, TableModel):
        return model.tables
    table = None if isinstance(model, ExplorerModel) else model.table
    return {"rules": table} if table else {}


def model_bytes(model: AnyModel) -> dict[str, bytes]:
    """Every file of the model's folder."""
    files = {name: text.encode() for name, text in WRITERS[type(model)](model).items()}  # type: ignore[operator]
    return files | ({NETWORK: model.network} if isinstance(model, TrackerModel) and model.network else {})


def save_model(model: AnyModel, folder: Path) -> None:
    write_together({folder / name: data for name, data in model_bytes(model).items()})
