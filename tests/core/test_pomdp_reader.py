import itertools
import re

import numpy as np
import pytest

from plumepilot_core import InputError
from plumepilot_core.pomdp.problem import format_problem
from plumepilot_core.pomdp.reader import parse_problem, read_problem

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: x y\n"
WHOLE = HEAD + "T: * identity\nO: * uniform\n"
FIGURES = {
    "tiger_95": (10, 12, -182),
    "parr95.95": (24, 21, 6),
    "network": (95, 40, 200),
    "shuttle_95": (34, 30, 1),
    "4x3_95": (168, 44, -1.44),
    "Hallway": (2039, 4200, 0.95),
    "rock_sample_5_4.v2": (3712, 5136, -3360),
    "TagAvoid": (9338, 4350, -11310),
}


def dense(matrices, shape):
    whole = np.zeros(shape)
    for action, (rows, columns, values) in enumerate(matrices):
        whole[action, rows, columns] = values
    return whole


@pytest.mark.parametrize("name", FIGURES)
def test_the_public_files_give_their_known_figures(data, name):
    problem = read_problem(data / f"pomdp/{name}.pomdp")
    counts = (sum(len(cells.values) for cells in part) for part in (problem.moves, problem.sights))
    assert (*counts, problem.rewards.sum()) == pytest.approx(FIGURES[name], rel=1e-6)


def random_entries(random):
    """Lines in every form, and the dense tables that they leave when each is carried out in turn."""
    names = {
        "T": ("go stay", "a b c", "a b c"),
        "O": ("go stay", "a b c", "x y"),
        "R": ("go stay", "a b c", "a b c", "x y"),
    }
    tables = {"T": np.array([np.eye(3)] * 2), "O": np.full((2, 3, 2), 0.5), "R": np.zeros((2, 3, 3, 2))}
    lines = []
    for letter in random.choice(list("TORR"), 25):
        table, axes = tables[letter], [each.split() for each in names[letter]]
        given = random.integers(table.ndim - 2, table.ndim + (letter == "R"))
        picks = [random.integers(-1, len(axis)) for axis in axes[:given]]
        words = [str(random.choice([n, axis[n]])) if n >= 0 else "*" for n, axis in zip(picks, axes, strict=False)]
        head, at = (
            f"{letter}{random.choice([':', ' : '])}{' : '.join(words)}",
            tuple(slice(None) if n < 0 else n for n in picks),
        )
        shape, form = table.shape[given:], random.choice(["numbers", "numbers", "cells", "word"])
        values = (
            random.integers(-2, 3, shape)
            if letter == "R"
            else random.multinomial(4, np.ones(shape[-1]) / shape[-1], shape[:-1]) / 4
        )
        if form == "word" and letter != "R":
            word = random.choice(["uniform", *[("reset", "identity")[len(shape) - 1]] * (letter == "T")])
            values = {"uniform": 1 / shape[-1], "reset": [0.5, 0, 0.5], "identity": np.eye(3)}[word]
            lines.append(f"{head} {word}")
        elif form == "cells":
            lines += [head + "".join(f" : {n}" for n in cell) + f" {values[cell]}" for cell in np.ndindex(shape)]
        else:
            lines.append(
                head + "".join(f"{random.choice([' ', chr(10), ' # T: 1' + chr(10)])}{v}" for v in np.ravel(values))
            )
        table[at] = values
    return "\n".join(lines), tables


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_entries_gives_what_a_dense_table_would(seed):
    text, tables = random_entries(np.random.default_rng(seed))
    problem = parse_problem(HEAD + "start exclude: b\nT: * identity\nO: * uniform\n" + text, "made")
    for each in (problem, parse_problem(format_problem(problem), "again")):
        assert dense(each.moves, (2, 3, 3)) == pytest.approx(tables["T"])
        assert dense(each.sights, (2, 3, 2)) == pytest.approx(tables["O"])
        assert each.rewards == pytest.approx(np.einsum("ast,ato,asto->as", *tables.values()))


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_file_is_read_or_refused_with_its_line(seed):
    random = np.random.default_rng(seed)
    words = re.split(r"( |\n)", WHOLE + random_entries(random)[0])
    for _ in range(40):
        damaged = list(words)
        damaged[random.integers(len(words))] = random.choice(
            ["", ":", "*", "-1", "1e999", "nan", "T", "start", "²", "9" * 5000]
        )
        try:
            problem = parse_problem(
                "".join(damaged[: random.choice([len(words), random.integers(len(words))])]), "made"
            )
            assert np.isfinite(problem.rewards).all()
        except InputError as error:
            assert re.match(r"made, line \d+: ", str(error))


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: a c", [1, 0, 1]),
        ("start: .5 0 5e-1", [1, 0, 1]),
        ("START include : 0 b", [1, 1, 0]),
    ],
)
def test_starts(line, start):
    problem = parse_problem(f"{HEAD}{line}\nT: * identity\nO: * uniform", "made")
    assert problem.start == pytest.approx(np.divide(start, sum(start)))


def test_costs_are_negated_and_a_file_with_no_observations_shows_the_state():
    problem = parse_problem("values: costs discount: 1 states: 2 actions: 1\rT: 0 uniform\r\nR: 0 : 1 : * 3", "made")
    assert (problem.sign, problem.rewards.tolist()) == (-1, [[0, -3]])
    assert dense(problem.sights, (1, 2, 2)).tolist() == [[[1, 0], [0, 1]]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WHOLE + "\nT: go : a : b 0.5", "line 9: the row 'T: go : a' sums to 1.5"),
        (WHOLE + "T: go\n1 0 0\n0 1 1\n0 0 1", "line 10: the row 'T: go : b' sums to 2"),
        (WHOLE + "T: sty : a : a 1", "line 8: 'sty' is none of the actions; did you mean 'stay'"),
        (WHOLE + "O: go : a\n0.5\nR: * : * : * : * 1", "line 9: this O needs 2 numbers, and has 1"),
        (WHOLE + "O: go : a 0.5 0.5 0", "line 8: '0' is one number too many"),
        (WHOLE + "O: go : a 0,5 0,5", "write decimals with a point"),
        (WHOLE + "O: go : a 1.5 -0.5", "from 0 to 1, not 1.5"),
        (WHOLE + "states: 4", "line 8: 'states' must come once"),
        (WHOLE.replace("discount: 0.9", ""), "no 'discount:'"),
        (WHOLE.replace("a b c", "a b a"), "line 3: 'a' in 'states' is listed twice"),
        ("discount: 0.9 states: 50000 actions: 9 T: * uniform", "limit of 20,000,000 cells"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        parse_problem(text, "made")


def test_a_huge_table_of_rewards_is_never_held():
    lines = ["discount: 0.9 states: 20000 actions: 3 observations: 9000", "T: * identity", "O: * : * : 7 1"]
    lines += [f"R: * : {s} : * : {o} {s}" for s, o in itertools.product((1, 2), (7, 8))]
    assert parse_problem("\n".join(lines), "made").rewards.sum() == 9


def test_a_comment_may_be_in_any_encoding(tmp_path):
    (tmp_path / "old.pomdp").write_bytes(f"# by François\n{WHOLE}".encode("latin-1"))
    assert read_problem(tmp_path / "old.pomdp").states == ("a", "b", "c")
