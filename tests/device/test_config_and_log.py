import json
import os

import pytest

from plumepilot_core import InputError
from plumepilot_device.config_file import load_plume_config
from plumepilot_device.faults import Status
from plumepilot_device.log_file import read_log
from robots import ROOT, run_virtual, write_config


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"mission": {"max_stpe": 0.1}}, "unknown setting 'mission.max_stpe'; did you mean 'max_step'"),
        ({"misson": {"seed": 1}}, "unknown setting 'misson'"),
        ({"mission": {"speed": "0.1 m/s"}}, "'mission.speed' must be a number"),
        ({"mission": {"speed": True}}, "'mission.speed' must be a number"),
        ({"mission": {"speed": 0.5}}, "above 'safety.max_speed'"),
        ({"mission": {"time_limit": 0}}, "'mission.time_limit' is 0, but must be between"),
        ({"mission": {"seed": 1.5}}, "whole number"),
        ({"mission": {"model": "plum"}}, "did you mean 'plume'"),
        ({"mission": {"model": ""}}, "'' is no model folder"),
        ({"area": {"x": [3, 1]}}, r"'area.x' must be a number or \[low, high\]"),
        ({"area": {"x": 2.4}}, "at least 'mission.max_step' apart"),
        ({"start": {"x": 9}}, "outside the work rectangle"),
        ({"gas": {"port": "wind"}}, "the same port"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(tmp_path, sections, message):
    with pytest.raises(InputError, match=message):
        load_plume_config(write_config(tmp_path, **sections))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "too new"),
        ("dwell = 1.5", "dwell = nan", "'mission.dwell' is nan"),
        ("dwell = 1.5", "dwell = 1,5", "not valid TOML.*line"),
        ("baseline =", "# baseline =", "'gas.baseline' is missing"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, old, new, message):
    path = write_config(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_plume_config(path)


def test_windows_text_and_letter_case_change_nothing(tmp_path):
    path = write_config(tmp_path)
    clean = load_plume_config(path)
    text = path.read_text().replace("[mission]", "[Mission]").replace("max_step", "Max-Step")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_plume_config(path) == clean


def test_the_example_arms_only_once_its_baseline_is_filled_in(tmp_path):
    example = ROOT / "device/robots/turtlebot3.toml"
    with pytest.raises(InputError, match="baseline"):
        load_plume_config(example)
    (tmp_path / "robot.toml").write_text(example.read_text().replace("# baseline =", "baseline ="))
    config = load_plume_config(tmp_path / "robot.toml")
    assert config.mission.time_limit == 900
    assert config.mission.stand_off > 0


def test_a_log_cut_anywhere_keeps_its_whole_records(tmp_path):
    *_, run = run_virtual(tmp_path, mission={"time_limit": 10})
    (path,) = tmp_path.glob("logs/*")
    data = path.read_bytes()
    assert "rule" in run.header["model"]["rules.csv"]
    for cut in range(data.index(b"\n") + 1, len(data), 97):
        path.write_bytes(data[:cut] + bytes(cut % 2 * 512))
        whole = [json.loads(line) for line in data[: cut + 1].split(b"\n")[:-1]]
        assert read_log(path).states == [record for record in whole if record["kind"] == "state"]


def test_a_damaged_or_newer_log_is_refused(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text('{"kind":"header","format":99}\n')
    with pytest.raises(InputError, match="too new"):
        read_log(path)
    path.write_text("time,x\n1,2\n")
    with pytest.raises(InputError, match="line 1"):
        read_log(path)


def test_a_failing_disk_costs_the_log_but_not_the_run(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    outcome, rig, run = run_virtual(tmp_path, mission={"time_limit": 10})
    assert outcome.status == Status.NOT_FOUND
    assert any(rig.body.rolled)
    assert run.end is None
