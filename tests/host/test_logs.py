"""report, replay and decode."""

import csv
import itertools
import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from plumepilot_core import InputError
from plumepilot_device.protocols.rplidar import EXPRESS, HEALTH, NORMAL
from plumepilot_host.cli import app
from plumepilot_host.emulator.devices import gas, rplidar
from plumepilot_host.emulator.devices.windsonic import gill_line
from robots import ROOT, run_virtual

STORED = ROOT / "tests/formats/2/run.jsonl"


def plumepilot(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def write_log(path, corners, end=None, model="plume"):
    """A run that decides at each corner, and drives straight to the next."""
    header = json.loads(STORED.read_text().splitlines()[0])
    header["config"]["start"] |= {"x": corners[0][0], "y": corners[0][1]}
    header["config"]["mission"]["model"] = model
    records, common = [header], {"wind": [0.5, 0], "level": 3000}
    for n, (here, there) in enumerate(itertools.pairwise(corners)):
        move = {"baseline": 2000, "concentration": 9, "heading": 0, "length": 0.2}
        records.append({"kind": "decision", "time": 20 * n + 1, "pose": [*here, 0], **common, **move})
        for step, place in enumerate(np.linspace(here, there, 11).tolist()):
            records.append(
                {"kind": "state", "time": 20 * n + 2 + step, "pose": [*place, 0], "command": [0, 0], **common}
            )
    records += [{"kind": "end", **end}] if end else []
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_the_papers_metrics_over_several_runs(tmp_path):
    found = {"status": "found", "message": "", "source": [0.3, 0.4], "uncertainty": 0.3}
    write_log(tmp_path / "a.jsonl", [(2, 0), (0, 0)], found)
    write_log(tmp_path / "b.jsonl", [(1, 1), (1, 0), (0, 0), (5, 5)])
    write_log(tmp_path / "c.jsonl", [(2, 0), (2, 2)], {"status": "not_found", "message": ""})
    write_log(tmp_path / "never-armed.jsonl", [(2, 0)])
    (tmp_path / "full-disk.jsonl").touch()
    result = plumepilot("report", tmp_path, tmp_path / "a.jsonl", "--source", "0, 0", "--json")
    overhead = 1.5 / math.hypot(0.5, 1)
    assert [result[name] for name in ("success_rate", "mean_steps", "mean_overhead", "median_error")] == pytest.approx(
        [2 / 3, 1.5, (1 + overhead) / 2, 0.5]
    )
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert [(row["status"], row["steps"], row["closest"]) for row in rows] == [
        ("found", "1", "0.0"),
        ("cut_short", "2", "0.0"),
        ("not_found", "", "2.0"),
    ]
    assert "2 of 3 came within 0.5 m" in (tmp_path / "runs.html").read_text()


def test_text_from_a_log_stays_text(tmp_path):
    text = "=cmd|<script>$x^$[red]"
    log = write_log(tmp_path / "run.jsonl", [(2, 0), (0, 0)], {"status": "fault", "message": text}, model=text)
    assert text in plumepilot("report", log)
    plumepilot("report", log, "--source", "0,0")
    assert "<script>" not in (tmp_path / "run.html").read_text()
    assert f",'{text}," in (tmp_path / "run.csv").read_text()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("lines", [1, None])
def test_a_log_of_any_format_is_drawn_however_short(tmp_path, version, lines):
    kept = (ROOT / f"tests/formats/{version}/run.jsonl").read_text().splitlines(keepends=True)[:lines]
    (tmp_path / "run.jsonl").write_text("".join(kept))
    plumepilot("report", tmp_path / "run.jsonl")
    page = (tmp_path / "run.html").read_text()
    assert (page.count("<img"), "cut short" in page) == ((1, True) if lines else (4, False))


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--source", "0,9,2,1"], "X,Y"), (["--source", "nan,1"], "X,Y"), (["--out", STORED], ".html")],
)
def test_a_wrong_option_of_report_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        plumepilot("report", STORED, *words)


def test_replay_is_the_same_notices_a_change_and_tries_another_model(tmp_path):
    *_, run = run_virtual(tmp_path, mission={"time_limit": 60})
    assert plumepilot("replay", run.path, "--json")["same"]
    other = plumepilot("replay", run.path, "--model", "upwind", "--json")
    assert other["differing"] > 5
    lines = run.path.read_text().splitlines()
    at = max(n for n, line in enumerate(lines) if '"kind":"decision"' in line)
    lines[at] = json.dumps((record := json.loads(lines[at])) | {"heading": record["heading"] + 1e-4})
    (tmp_path / "run.jsonl").write_text("\n".join(lines))
    assert f"1 of {len(run.decisions)} decisions differ" in plumepilot("replay", tmp_path / "run.jsonl", status=1)


def test_replay_of_an_earlier_releases_log_shows_both_decisions_and_says_why_they_differ():
    said = " ".join(plumepilot("replay", ROOT / "tests/formats/2/search.jsonl").split())
    assert "Logged" in said
    assert "Replayed" in said
    assert "Another release made the logged decisions" in said


def decode(folder, device, data):
    (folder / "capture").write_bytes(data)
    return plumepilot("decode", device, folder / "capture", "--json")["readings"]


def test_decode_dust_and_wind(tmp_path):
    frames = [gas.dust_frame([5] * 3, counts) for counts in ([765, 200, 9, 0, 0, 0], [40, 20_000, 9, 0, 0, 0])]
    readings = decode(tmp_path, "PMS7003", b"\x00B" + frames[0] * 2 + frames[1] + b"BM")
    assert [(r["count_0_3"], r["saturated"]) for r in readings] == [(765, False), (765, False), (65535, True)]
    lines = b"".join(map(gill_line, ["C,090,003.60,K,00,", "Q,,,M,04,"]))
    good, bad = decode(tmp_path, "windsonic", lines)
    assert (good["wind_x"], good["wind_y"], bad["wind_x"]) == (pytest.approx(0), pytest.approx(1), None)
    assert plumepilot("decode", "windsonic", tmp_path / "capture").splitlines()[2] == ",,both its axes failed"


@pytest.mark.parametrize("before", [b"", b"\x01\x02", NORMAL, b"RP LIDAR System.\r\n" + HEALTH + bytes(3) + NORMAL])
def test_decode_gives_every_lidar_point(tmp_path, before):
    degrees = np.arange(90, 130.0)
    readings = decode(tmp_path, "rplidar", before + rplidar.nodes(degrees, np.arange(40) / 8, np.zeros(40, bool)))
    assert [r["range"] for r in readings] == (np.arange(40) / 8).tolist()
    assert [r["angle"] for r in readings] == pytest.approx(np.radians(360 - degrees))


def test_decode_tells_an_express_capture(tmp_path):
    packets = [rplidar.express_packet(n * 29, np.ones(32), np.zeros(32, int)) for n in range(4)]
    assert [r["range"] for r in decode(tmp_path, "rplidar", EXPRESS + b"".join(packets))] == [1] * 96


@pytest.mark.parametrize("device", ["pms7003", "windsonic", "rplidar"])
@pytest.mark.parametrize("data", [b"", b"42 4d 00 1c " * 99])
def test_a_capture_with_no_reading_is_an_error(tmp_path, device, data):
    with pytest.raises(InputError, match="baud rate"):
        decode(tmp_path, device, data)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--fault", "wind-silnt@3"], "did you mean 'wind-silent'"),
        (["--fault", "wind-silent@soon"], "NAME@START"),
        (["--fault", "lidar-error"], "a part that this robot lacks"),
        (["--fault", "link-poor"], "--real-time"),
        (["--with", "giro"], "did you mean 'gyro'"),
    ],
)
def test_emulate_refuses_what_it_cannot_do(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        plumepilot("emulate", "--out", tmp_path, *words)
