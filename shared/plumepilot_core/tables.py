"""CSV tables as spreadsheets save them: any usual separator, decimal commas, empty rows, a title above the header."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from plumepilot_core.errors import InputError
from plumepilot_core.files import MAX_TEXT_BYTES, read_text

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


@dataclass(frozen=True)
class Row:
    place: str  # file and row, for messages
    cells: dict[str, str]  # by column key
    decimal_comma: bool

    def text(self, column: str) -> str:
        text = self.cells.get(key(column), "")
        return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text

    def number(self, column: str, low: float = -math.inf, high: float = math.inf, blank_ok: bool = False) -> float:
        """The cell's value; a blank that is allowed gives NaN."""
        text = self.text(column)
        if not text:
            if blank_ok:
                return math.nan
            raise InputError(f"{self.place}: {column!r} is empty, and needs a number")
        plain = text.replace("\N{MINUS SIGN}", "-")
        # In a comma-separated file "1,234" may be a thousand, so only other files may have decimal commas.
        plain = plain.replace(",", ".") if self.decimal_comma else plain
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise InputError(f"{self.place}: {column!r} is {text!r}, which is not a plain number such as -1.25")
        if not low <= float(plain) <= high:
            raise InputError(f"{self.place}: {column!r} is {text}, but must be between {low:g} and {high:g}")
        return float(plain)


class Column(NamedTuple):
    """A column that other programs name in many ways."""

    example: str
    pattern: str  # of its key

    def among(self, header: Iterable[str]) -> list[str]:
        return [name for name in header if re.fullmatch(self.pattern, name)]

    def heads(self, header: list[str], below: list[str]) -> bool:
        """A title, or a line split at the wrong separator, can match the pattern too, but has no number below."""
        cell = below[header.index(self.among(header)[0])] if len(below) == len(header) else "?"
        return bool(re.fullmatch(r"[\d.,eE+-]*|n/?an?", cell.strip().lower()))


def key(name: str) -> str:
    """A column's name without the differences of case and spacing that typing brings."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"\s*\*\s*", "*", name.strip().lower()))


def read_table(path: Path, needs: Sequence[str | Column], limit: int = MAX_TEXT_BYTES) -> tuple[list[str], list[Row]]:
    """The column keys and rows under the first line that names all of `needs`."""
    text = read_text(path, limit)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        waiting: list[tuple[str, list[str]]] = []  # the line that was looked ahead to
        try:
            lines = ((f"{path}, row {reader.line_num}", cells) for cells in reader if any(map(str.strip, cells)))
            while line := waiting.pop() if waiting else next(lines, None):
                header = [key(cell) for cell in line[1]]
                if all(key(name) in header if isinstance(name, str) else name.among(header) for name in needs):
                    waiting = list(itertools.islice(lines, 1))
                    # A last line that only matches a pattern may be data, split at the wrong separator.
                    alone = not waiting and not all(isinstance(name, str) for name in needs) and reader.line_num > 1
                    if not alone and all(
                        isinstance(name, str) or name.heads(header, cells) for name in needs for _, cells in waiting
                    ):
                        rows = _rows(path, header, itertools.chain(waiting, lines), separator != ",")
                        return [name for name in header if name], rows
        except csv.Error as error:
            raise InputError(f"{path}, row {reader.line_num}: {error}") from error
    names = (name if isinstance(name, str) else name.example for name in needs)
    raise InputError(f"{path}: found no header row with the columns {', '.join(names)}")


def _rows(path: Path, header: list[str], lines: Iterable[tuple[str, list[str]]], decimal_comma: bool) -> list[Row]:
    named = [name for name in header if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path}: the column {max(named, key=named.count)!r} appears twice")
    width = header.index(named[-1]) + 1
    rows = []
    for place, line in lines:
        cells = [cell.strip() for cell in line]
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{place}: has {len(cells)} cells, but the header has {width}")
        rows.append(Row(place, dict(zip(header, cells, strict=False)), decimal_comma))
    return rows


def as_text(text: str) -> str:
    """A cell that no spreadsheet will run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def format_table(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()
