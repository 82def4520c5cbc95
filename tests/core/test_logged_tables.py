"""What loggers and power cuts leave in a recording must cost no more than the rows that they touch."""

import contextlib
import random

import pytest

from plumepilot_core.errors import InputError
from plumepilot_core.files.csv_tables import read_table


def levels(path, text):
    path.write_bytes(text.encode())
    return [row.number("level") for row in read_table(path, ["level"], logged=True).rows]


def recording(chance):
    """Its lines with their ends, and the values in them."""
    separator, end = chance.choice(",;\t"), chance.choice(["\n", "\r\n"])
    values, names = [chance.randrange(1000, 9999) for _ in range(20)], chance.sample(["time", "level", "temp"], 3)
    rows = [[str({"time": n, "level": value, "temp": 21}[name]) for name in names] for n, value in enumerate(values)]
    return [separator.join(cells) + end for cells in [names, *rows]], values


@pytest.mark.parametrize("seed", range(40))
def test_debris_changes_nothing(tmp_path, seed):
    chance = random.Random(seed)
    lines, values = recording(chance)
    for debris in (lines[0], "# the fan was switched on\n", "\n"):
        lines.insert(chance.randrange(1, len(lines)), debris)
    lines.append(chance.choice(["\0" * 512, "# end of the log", "Logging stopped\n", ""]))
    assert levels(tmp_path / "air.csv", "".join(lines)) == values


@pytest.mark.parametrize("padding", ["", "\0" * 100])
@pytest.mark.parametrize("seed", range(10))
def test_a_last_row_that_is_torn_anywhere_is_never_a_wrong_value(tmp_path, seed, padding):
    lines, values = recording(random.Random(seed))
    for kept in range(len(lines[-1])):
        assert levels(tmp_path / "air.csv", "".join(lines[:-1]) + lines[-1][:kept] + padding) in (values, values[:-1])


def test_damage_gives_rows_or_a_message(tmp_path):
    chance, read = random.Random(0), 0
    for _ in range(500):
        letters = list("".join(recording(chance)[0]))
        for _ in range(chance.randrange(1, 4)):
            letters[chance.randrange(len(letters))] = chance.choice('\0\n\r,;\t"#-e ')
        with contextlib.suppress(InputError):
            read += bool(levels(tmp_path / "air.csv", "".join(letters)))
    assert 50 < read < 500
