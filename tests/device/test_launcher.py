"""The real run_plume.py, as its own process, on pseudo-terminals."""

import contextlib
import math
import signal
import subprocess
import sys

import pytest

from plumepilot_core import InputError
from plumepilot_device.log_file import read_log
from plumepilot_host.emulator.serve import Emulator
from robots import ROOT, SOURCE, make_room, write_config


def launch(*arguments, **options):
    command = [sys.executable, ROOT / "device/run_plume.py", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def finish(process):
    return process.communicate(timeout=60)[0], process.returncode


def run_against(emulator, watch=lambda robot: None):
    with launch("--config", emulator.config) as robot:

        def ended():
            watch(robot)
            return robot.poll() is not None

        rig = next(emulator.runs(ended))
        return rig, *finish(robot)


def test_help_and_no_configuration(tmp_path):
    text, status = finish(launch("--help"))
    assert (status, "example" in text) == (0, True)
    text, status = finish(launch(cwd=tmp_path))
    assert status == 2
    assert "plumepilot emulate" in text
    assert (ROOT / "device/robots/turtlebot3.toml").exists()


def test_found_is_status_0_and_a_second_run_starts_afresh(tmp_path):
    with contextlib.closing(Emulator(make_room(), tmp_path)) as emulator:
        for _ in range(2):
            rig, text, status = run_against(emulator)
            assert status == 0, text
            assert "Source at" in text
            assert math.dist(read_log(max(tmp_path.glob("logs/*"))).end["source"], SOURCE) < 0.5
            assert math.dist(rig.path[0][1:], rig.body.room.start) == 0


def test_not_found_is_status_3(tmp_path):
    with contextlib.closing(Emulator(make_room(0), tmp_path, time_limit=20)) as emulator:
        assert run_against(emulator)[2] == 3


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_in_mid_drive_stops_the_motors(tmp_path, name):
    sent_at = []
    with contextlib.closing(Emulator(make_room(0), tmp_path, speed=0.02)) as emulator:

        def interrupt(robot):
            if not sent_at and min(emulator.rig.body.speeds) > 0:
                robot.send_signal(getattr(signal, name))
                sent_at.append(sum(emulator.rig.body.rolled) / 2)

        rig, text, status = run_against(emulator, interrupt)
    seconds_on = (sum(rig.body.rolled) / 2 - sent_at[0]) / 0.02
    assert rig.body.speeds == (0, 0)
    if name == "SIGKILL":
        assert 0.3 < seconds_on < 0.6  # only the board's own time-out is left
    else:
        assert seconds_on < 0.15
        assert status == 4
        assert f"Stopped by {name}" in text


def test_it_drives_on_the_real_clock_too(tmp_path):
    settings = {"dwell": 0.2, "time_limit": 1.5}
    with contextlib.closing(Emulator(make_room(0), tmp_path, real_time=True, **settings)) as emulator:
        assert "clock" not in emulator.config.read_text()
        rig, text, status = run_against(emulator)
    assert status == 3, text
    assert any(rig.body.rolled)


def test_the_emulators_clock_is_refused_beside_a_real_port(tmp_path):
    config = write_config(tmp_path, wind={"port": "/dev/null"}, emulator={"clock": "127.0.0.1:1"})
    text, status = finish(launch("--config", config))
    assert status == 2
    assert "'wind.port' is /dev/null" in text


def test_a_missing_port_is_a_fault_that_names_it(tmp_path):
    text, status = finish(launch("--config", write_config(tmp_path, wind={"port": str(tmp_path / "unplugged")})))
    assert status == 1
    assert "unplugged: there is no such port" in text


def test_the_emulator_never_overwrites_a_real_robots_configuration(tmp_path):
    (tmp_path / "robot.toml").write_text("# mine")
    with pytest.raises(InputError, match="would be overwritten"):
        Emulator(make_room(), tmp_path)
    assert (tmp_path / "robot.toml").read_text() == "# mine"
