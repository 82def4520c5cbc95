"""Policies and tables as the robot loads them, from folders that a release wrote."""

import shutil

import pytest

from plumepilot_core import InputError, load_policy, load_table, load_tracker
from plumepilot_core.catalogue import load_any, model_bytes
from robots import ROOT

STORED = ROOT / "tests/formats/1"


def edited(tmp_path, name, file, old, new):
    path = shutil.copytree(STORED / name, tmp_path / name) / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path.parent


@pytest.mark.parametrize("name", ["votes", "fdms", "q-network", "table", "asteroids"])
def test_a_stored_folder_opens_whole(name):
    for file, data in model_bytes(load_any(STORED / name)).items():
        assert file == "problem.pomdp" or data == (STORED / name / file).read_bytes()


@pytest.mark.parametrize("name", ["votes", "fdms", "q-network"])
def test_a_policy_listens_until_it_is_sure_and_then_opens_the_other_door(name):
    policy = load_policy(STORED / name)
    assert policy.action == "listen"
    assert policy.step("left") == "listen"
    assert policy.belief == pytest.approx([0.85, 0.15])
    assert [policy.step(0, action="listen") for _ in range(2)][-1] == "open-right"
    assert (policy.reset(), policy.belief.tolist()) == ("listen", [0.5, 0.5])


def test_an_impossible_observation_is_named_and_loses_nothing():
    policy = load_policy(STORED / "votes")
    with pytest.raises(InputError, match="'nothing' is impossible after 'listen'"):
        policy.step("nothing")
    with pytest.raises(InputError, match="did you mean 'left'"):
        policy.step("lft")
    assert policy.belief.tolist() == [0.5, 0.5]


def test_an_edited_rule_takes_effect(tmp_path):
    policy = load_policy(edited(tmp_path, "votes", "rules.csv", ",listen,", ",open-left,"))
    assert policy.action == "open-left"


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "words"),
    [
        ("votes", "rules.csv", ",listen,", ",lisen,", "did you mean 'listen'"),
        ("votes", "rules.csv", "tiger-", "lion-", "is no state"),
        ("table", "model.json", '"tilt"', '"spin"', "is taken"),
        ("table", "model.json", '"high": 2.4', '"high": -9', "the first below the second"),
    ],
)
def test_a_slip_is_named(tmp_path, name, file, old, new, words):
    with pytest.raises(InputError, match=words):
        load_any(edited(tmp_path, name, file, old, new))


def test_a_table_is_a_function_within_its_ranges():
    table = load_table(ROOT / "examples/cartpole")
    assert table([0, 0, 0, 0]) == [0.5]
    assert table([0, 0, 9, 0]) == pytest.approx([1 / (1 + 2.718281828 ** (-0.5 * (0.4 / 0.15) ** 2))])
    with pytest.raises(InputError, match="place, speed, tilt, spin"):
        table([0])
    with pytest.raises(InputError, match="acts in a POMDP, and a plume tracker"):
        load_tracker(STORED / "votes")
