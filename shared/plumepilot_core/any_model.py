"""A tracker or an explorer, for the commands that take either."""

from pathlib import Path

from plumepilot_core.explorer_model import ExplorerModel, explorer_files, load_explorer_model
from plumepilot_core.files import write_atomically
from plumepilot_core.model import NETWORK, Model, load_model, model_files
from plumepilot_core.model_folder import explores

AnyModel = Model | ExplorerModel


def load_any(name: str | Path) -> AnyModel:
    return load_explorer_model(name) if explores(name) else load_model(name)


def model_bytes(model: AnyModel) -> dict[str, bytes]:
    """Every file of the model's folder."""
    if isinstance(model, ExplorerModel):
        return {name: text.encode() for name, text in explorer_files(model).items()}
    files = {name: text.encode() for name, text in model_files(model).items()}
    return files | ({NETWORK: model.network} if model.network else {})


def save_model(model: AnyModel, folder: Path) -> None:
    for name, data in model_bytes(model).items():
        write_atomically(folder / name, data)
