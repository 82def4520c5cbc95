"""The commands, as users run them."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from plumepilot_core import InputError
from plumepilot_core.catalogue import load_any
from plumepilot_host.cli import app
from robots import ROOT

COMMAND = [sys.executable, "-m", "plumepilot_host.cli"]
NESTED = [f"{name} {part}" for name in ("train", "pomdp") for part in get_command(app).commands[name].commands]


def plumepilot(*words, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr


@pytest.mark.parametrize("command", ["", *NESTED, *get_command(app).commands])
def test_every_command_has_an_example(command):
    assert re.search(r"Example:\s+plumepilot", CliRunner().invoke(app, [*command.split(), "--help"]).output)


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


def test_help_waits_for_no_large_library():
    code = "import sys, plumepilot_host.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "jax", "scipy", "matplotlib", "flask"} & set(loaded)


def test_windows_is_told_to_use_wsl():
    lacking = ["fcntl", "termios", "tty", "pty", "resource"]
    code = f"import sys; sys.modules.update(dict.fromkeys({lacking})); "
    code += "import plumepilot_host.cli as c; sys.platform = 'win32'; c.main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert (done.returncode, "use WSL" in done.stderr) == (2, True)


def test_the_host_needs_no_pi_library(tmp_path):
    lacking = ["RPi", "pigpio", "smbus2", "rplidar"]
    code = f"import sys; sys.modules.update(dict.fromkeys({lacking})); import plumepilot_host.cli as c; c.main()"

    def run(*words):
        return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True)

    for words in (
        ("report", ROOT / "tests/formats/2/run.jsonl", "--out", tmp_path / "r.html"),
        ("eval", "explorer-net", "--trials", 1),
    ):
        assert (done := run(*words)).returncode == 0, done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "train table --from {root}/examples/cartpole --gym CartPole-v1 --generations 9999 --out model",
        "train asteroids --population 4 --trials 1 --generations 9999 --out model",
        "eval explorer --trials 999",
    ],
    ids=["in one process", "in several", "eval"],
)
def test_ctrl_c_leaves_no_process_and_no_damaged_file(tmp_path, words):
    command, model = [*COMMAND, *words.format(root=ROOT).split()], tmp_path / "model"
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:

        def family():
            return subprocess.run(["pgrep", "-s", str(process.pid), "-r", "R,S,D"], capture_output=True).stdout.split()

        while process.poll() is None and not (
            (model / "curve.csv").exists() if "train" in words else len(family()) > 2
        ):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said, family()) == (130, False, [])
    assert not list(tmp_path.rglob("*.tmp"))
    assert "train" not in words or load_any(model).training["generations"] >= 1


LARGE = {
    "model.json": ("rules .", 5),
    "big.toml": ("eval plume --scenario big.toml", 5),
    "big.yaml": ("eval explorer --scenario big.yaml", 5),
    "robot.toml": ("stop", 5),
    "big.pomdp": ("pomdp info big.pomdp", 3000),
    "big.jsonl": ("replay big.jsonl", 3000),
    "big.clf": ("map big.clf --out out", 3000),
    "big.bin": ("decode pms7003 big.bin", 3000),
    "counts.csv": ("calibrate baseline --from counts.csv", 3000),
    "scan.csv": ("import wind-tunnel scan.csv --out out.toml", 3000),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_file_past_its_limit_is_refused_without_being_held(tmp_path, monkeypatch, name):
    words, megabytes = LARGE[name]
    with (tmp_path / name).open("wb") as file:
        file.truncate(megabytes * 10**6)  # a hole, which takes no disk
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(app, words.split())  # once, for its imports
    tracemalloc.start()
    error, peak = CliRunner().invoke(app, words.split()).exception, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(error, InputError)
    assert "limit" in str(error)
    assert peak < 5e6
