"""Writing the simple TOML that our own files use."""

import json
from collections.abc import Mapping
from typing import Any


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return json.dumps(round(value, 4) if isinstance(value, float) else value, ensure_ascii=False)


def format_toml(table: Mapping[str, Any]) -> str:
    """Plain values must come before the sections."""
    lines = []
    for name, value in table.items():
        lines.append(
            f"\n[{name}]\n{format_toml(value)}" if isinstance(value, Mapping) else f"{name} = {_written(value)}\n"
        )
    return "".join(lines)
