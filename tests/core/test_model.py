import csv
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core import InputError
from plumepilot_core.catalogue import kind_of, load_model, save_model
from plumepilot_core.folders.common import SHIPPED, shipped_names
from plumepilot_core.trackers import KINDS
from robots import ROOT


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "plume", tmp_path / "model")


@pytest.fixture
def numbered(tmp_path):
    """A table whose sets are numbers, and not fixed terms."""
    return shutil.copytree(ROOT / "tests/formats/1/plume", tmp_path / "numbered")


def rewrite(path, change, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(change(list(csv.reader(path.read_text().splitlines()))))
    path.write_bytes(out.getvalue().encode("utf-8-sig"))


def assert_same(a, b):
    assert a.params.keys() == b.params.keys()
    for name in a.params:
        np.testing.assert_array_equal(a.params[name], b.params[name], name)


@pytest.mark.parametrize("name", [name for name in shipped_names() if kind_of(name) in KINDS])
def test_shipped_models_load_and_save_unchanged(tmp_path, name):
    save_model(load_model(name), tmp_path)
    for file in tmp_path.iterdir():
        assert file.read_text() == (SHIPPED / name / file.name).read_text()


@pytest.mark.parametrize("seed", range(10))
def test_any_float32_survives_the_files(tmp_path, seed):
    random, model = np.random.default_rng(seed), load_model("mcotsk-bor")
    slopes = np.float32(random.normal(size=(3, 2, 10)) * 10.0 ** random.integers(-30, 5, (3, 2, 10)))
    model = replace(model, params=model.params | {"slopes": slopes})
    save_model(model, tmp_path)
    assert_same(load_model(tmp_path), model)


SPREADSHEETS = {
    "windows": (lambda rows: rows, {}),
    "quoted": (lambda rows: rows, {"quoting": csv.QUOTE_ALL}),
    "tabs": (lambda rows: rows, {"delimiter": "\t"}),
    "old mac": (lambda rows: rows, {"lineterminator": "\r"}),
    "decimal commas": (lambda rows: [[cell.replace(".", ",") for cell in row] for row in rows], {"delimiter": ";"}),
    "title and gaps": (lambda rows: [["My rules, version 2"], [], rows[0], ["", ""], *rows[1:], []], {}),
    "typed header": (
        lambda rows: [[f" {c.upper().replace('_', ' ').replace('*', ' * ')}" for c in rows[0]], *rows[1:]],
        {},
    ),
    "notes": (lambda rows: [[*rows[0], "Notes"], *([*row, "try less"] for row in rows[1:])], {}),
    "moved columns": (lambda rows: [["", *row[::-1], ""] for row in rows], {}),
}


@pytest.mark.parametrize("how", SPREADSHEETS)
def test_tables_load_as_spreadsheets_save_them(folder, how):
    for name in ("rules.csv", "settings.csv"):
        rewrite(folder / name, SPREADSHEETS[how][0], **SPREADSHEETS[how][1])
    assert_same(load_model(folder), load_model("plume"))


def with_cell(row, column, text):
    def change(rows):
        rows[row - 1][rows[0].index(column)] = text
        return rows

    return change


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("rules.csv", with_cell(3, "angle", "steep"), r"rules.csv, row 3: 'angle' is 'steep'"),
        ("rules.csv", with_cell(3, "angle", "nan"), "row 3: 'angle' is 'nan'"),
        ("rules.csv", with_cell(3, "angle", "1,234"), "row 3: 'angle' is '1,234'"),
        ("rules.csv", with_cell(4, "angle", ""), "row 4: 'angle' is empty"),
        ("rules.csv", with_cell(2, "trail_width", "0"), "row 2: 'trail_width' is 0, but must be between"),
        ("rules.csv", with_cell(2, "trail_width", ""), "row 2: give both"),
        ("rules.csv", with_cell(1, "angle", "angel"), "unknown column 'angel'; did you mean 'angle'"),
        ("rules.csv", with_cell(1, "angle", "reach"), "'reach' appears twice"),
        ("rules.csv", lambda rows: rows[:-1], "but model.json says"),
        ("rules.csv", lambda rows: [*rows[:2], rows[2][:5]], "row 3: has 5 cells"),
        ("rules.csv", lambda rows: rows + rows[1:], "must have 1 to 12"),
        ("rules.csv", lambda rows: [], "found no header"),
        ("settings.csv", with_cell(2, "value", "99"), "settings.csv, row 2: 'value' is 99"),
        ("settings.csv", with_cell(2, "setting", "hti"), "row 2: unknown setting 'hti'"),
        ("settings.csv", lambda rows: rows + rows[1:2], "set twice"),
        ("settings.csv", lambda rows: rows[:1] + rows[2:], "no row for"),
    ],
)
def test_damage_is_named_by_file_row_and_cause(numbered, name, change, message):
    rewrite(numbered / name, change)
    with pytest.raises(InputError, match=message):
        load_model(numbered)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_cell(2, "lost", "ages"), "row 2: 'lost' is 'ages'; leave it blank, or use over, short, long"),
        (with_cell(2, "scout", "11"), "row 2: 'scout' is 11, but must be between 0 and 10"),
        (with_cell(1, "sure", "notes"), "sure"),
    ],
)
def test_a_rule_keeps_to_its_terms_and_ranges(folder, change, message):
    rewrite(folder / "rules.csv", change)
    with pytest.raises(InputError, match=message):
        load_model(folder)


def test_terms_may_be_typed_in_any_case(folder):
    rewrite(folder / "rules.csv", lambda rows: [[cell.title() for cell in row] for row in rows])
    assert_same(load_model(folder), load_model("plume"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "too new"),
        ({"format": "1"}, "version number"),
        ({"kind": []}, "unknown kind"),
        ({"inputs": 3}, "'inputs'"),
    ],
)
def test_a_wrong_model_json_is_refused(folder, change, message):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_model(folder)


@pytest.mark.parametrize("name", ["rules.csv", "settings.csv", "model.json"])
def test_random_damage_gives_a_model_or_a_message(folder, name):
    random, clean, messages = np.random.default_rng(0), (folder / name).read_bytes(), []
    for _ in range(150):
        at = random.integers(len(clean))
        junk = bytes(random.choice(list(b'\x00\xff",;\n-e9{['), random.integers(3)).tolist())
        (folder / name).write_bytes(clean[:at] + junk + clean[at + random.choice([1, 9, 9999]) :])
        try:
            load_model(folder)
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 50
    assert all(str(folder) in message for message in messages)


def test_a_rules_name_is_never_a_formula(tmp_path):
    model = load_model("plume")
    names = ("=1+1", *model.rule_names[1:])
    save_model(replace(model, rule_names=names), tmp_path)
    assert "\n'=1+1," in (tmp_path / "rules.csv").read_text()
    assert load_model(tmp_path).rule_names == names


def test_a_huge_file_is_refused(folder):
    (folder / "rules.csv").write_bytes(b"1," * 3_000_000)
    with pytest.raises(InputError, match="limit of 4 MB"):
        load_model(folder)
