"""A table that is given by entries with wildcards, of which the last that covers a cell wins. It is never dense."""

import math
from array import array
from collections.abc import Sequence

import numpy as np

ANY = -1
MOST_CELLS = 20_000_000  # that are not 0, in one table


class TooLarge(ValueError):
    pass


class Entries:
    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = tuple(shape)
        self._indices = array("i")  # one for each axis of each entry
        self._values = array("d")
        self._lines = array("i")

    def add(self, index: Sequence[int], value: float, line: int) -> None:
        self._indices.extend(index)
        self._values.append(value)
        self._lines.append(line)

    def add_block(self, head: Sequence[int], tails: Sequence[np.ndarray], values: np.ndarray, line: int) -> None:
        """A row or a matrix: zeros everywhere under `head`, but for these cells."""
        self.add([*head, *[ANY] * len(tails)], 0, line)
        if len(self._values) + len(values) > MOST_CELLS:
            raise TooLarge
        columns = np.broadcast_arrays(*head, *tails)
        self._indices.frombytes(np.stack(columns, axis=1).astype(np.int32).tobytes())
        self._values.frombytes(values.astype(float).tobytes())
        self._lines.extend([line] * len(values))

    def names_axis(self, axis: int) -> bool:
        """Whether any entry has an index there, and no wildcard."""
        return axis < len(self.shape) and max(self._indices[axis :: len(self.shape)], default=ANY) != ANY

    def _patterns(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each choice of axes that entries name: their strides, and the last entry for each flat index."""
        indices = np.array(self._indices, np.int64).reshape(-1, len(self.shape))
        strides = np.cumprod([1, *self.shape[:0:-1]])[::-1]
        named = (indices != ANY) @ 2 ** np.arange(len(self.shape))  # a bit for each axis that an entry names
        patterns = []
        for pattern in np.unique(named):
            entries = np.flatnonzero(named == pattern)[::-1]
            used = strides * (indices[entries[0]] != ANY)
            keys, first = np.unique(indices[entries] @ used, return_index=True)
            patterns.append((used, keys, entries[first]))
        return patterns

    def at(self, index: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The values of these cells, and the lines that set them; 0 for a cell that none did."""
        last = np.full(len(index[0]), -1)
        for strides, keys, entries in self._patterns():
            wanted = sum(part * stride for part, stride in zip(index, strides, strict=True))
            place = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
            found = np.where(keys[place] == wanted, entries[place], -1)
            last = np.maximum(last, found)
        return np.append(self._values, [0])[last], np.append(self._lines, [0])[last]

    def filled(self) -> tuple[np.ndarray, ...]:
        """The indices, in order, of every cell to which some entry gave a value other than 0."""
        parts = [np.zeros(0, np.int64)]
        count = 0
        values = np.array(self._values)
        for strides, keys, entries in self._patterns():
            keys = keys[values[entries] != 0]
            open_sizes = np.where(strides, 1, self.shape)
            count += len(keys) * math.prod(open_sizes.tolist())
            if count > MOST_CELLS:
                raise TooLarge
            if len(keys):
                open_cells = tuple(np.indices(open_sizes.tolist()))
                offsets = np.ravel_multi_index(open_cells, self.shape).ravel()
                parts.append((keys[:, None] + offsets).ravel())
        flat = np.concatenate(parts)
        cells = np.unique(flat)
        return np.unravel_index(cells, self.shape)
