"""The commands, as users run them."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from plumepilot_host.cli import app
from robots import ROOT

COMMAND = [sys.executable, "-m", "plumepilot_host.cli"]


def plumepilot(*words, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr


@pytest.mark.parametrize("command", ["", "train plume", "train explore", *get_command(app).commands])
def test_every_command_has_an_example(command):
    assert re.search(r"Example:\s+plumepilot", plumepilot(*command.split(), "--help"))


def test_eval_gives_json_in_the_order_asked_and_a_plot(tmp_path):
    summary = plumepilot("eval", "upwind", "plume", "--trials", 20, "--json", "--plot", tmp_path / "plot.png")
    assert [row["model"] for row in summary["results"]] == ["upwind", "plume"]
    assert summary["results"][1]["mean_steps"] > 10
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_eval_with_no_success_still_prints_its_table():
    assert re.search(
        r"upwind \(odor-blind\) .* - +-", plumepilot("eval", "upwind", "--scenario", "none", "--trials", 3)
    )


def test_a_mistake_gets_one_line_and_no_traceback():
    text = plumepilot("eval", "plum", status=2)
    assert "did you mean 'plume'" in text
    assert "Traceback" not in text


def test_rules_counts_the_leading_rule(tmp_path):
    listed = plumepilot("rules", "plume", "--trials", 5, "--out", tmp_path / "rules.html", "--json")
    assert sum(rule["leads"]["wide"] for rule in listed["sentences"]) == pytest.approx(1)
    assert listed["sentences"][0]["name"] in (tmp_path / "rules.html").read_text()


def test_a_picture_of_an_own_scenario(tmp_path):
    (tmp_path / "lab.toml").write_text('base = "wide"\n[wind]\nspeed = 2')
    assert plumepilot("scenario", "lab.toml", "--json", cwd=tmp_path) == {"picture": "lab.png"}
    assert (tmp_path / "lab.png").stat().st_size > 20_000


def test_emulate_serves_the_launcher_until_it_is_stopped(tmp_path):
    with subprocess.Popen([*COMMAND, "emulate", "--out", tmp_path, "--json"], stdout=subprocess.PIPE) as emulator:
        try:
            ready = json.loads(emulator.stdout.readline())
            robot = subprocess.run(
                [sys.executable, ROOT / "device/run_plume.py", "--config", ready["config"], "--quiet"]
            )
        finally:
            emulator.send_signal(signal.SIGTERM)
    assert (robot.returncode, emulator.returncode) == (0, 0)
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert (truth["source"], truth["moving"]) == (ready["source"], False)
    assert truth["closest"] < 0.5
    assert not any((tmp_path / "ports").iterdir())


def test_the_demo_reports_what_happened_in_one_self_contained_page(tmp_path):
    result = plumepilot("demo", "--out", tmp_path, "--generations", 2, "--json")
    text = Path(result["report"]).read_text()
    assert result["found"] == (result["error"] is not None and result["error"] <= 0.5)
    assert result["verdict"] in text
    assert result["verdict"].startswith("Found" if result["found"] else "A miss")
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', text))
