"""init and doctor, with each fault that doctor knows injected."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest

from plumepilot_core import InputError
from plumepilot_core.files.access import write_together
from plumepilot_device.config.calibration import part_files
from plumepilot_device.config.load import load_config
from plumepilot_device.hardware.port import SerialPort
from plumepilot_device.setup import doctor, identify, init, service, system
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import EMIR, TURTLEBOT3, choose_build
from plumepilot_host.emulator.robot.faults import parse_fault
from plumepilot_host.emulator.serve import Emulator
from plumepilot_host.emulator.system.terminal import Terminal
from plumepilot_host.emulator.virtual import VirtualRig
from robots import ROOT, make_room, write_config


def identified(build, prepare=lambda rig: None):
    virtual = VirtualRig(Rig(make_room(), 0, build))
    prepare(virtual.rig)
    found = identify.identify(virtual.ports, virtual.open_port, virtual)
    assert virtual.rig.body.rolled == (0, 0)
    return found


@pytest.mark.parametrize("parts", [["lidar"], ["a1", "polled"]])
@pytest.mark.parametrize("gas", ["", "active", "awake"])
def test_devices_are_told_apart_in_any_mode(parts, gas):
    found = identified(choose_build("turtlebot3", parts), lambda rig: setattr(rig.devices["gas"], gas or "_", False))
    assert {path: device.section for path, device in found.items()} == {n: n for n in ("wind", "gas", "lidar", "drive")}
    assert found["lidar"].settings == {"model": "a1" if "a1" in parts else "a2"}
    assert found["wind"].settings.get("polled", False) == ("polled" in parts) == (found["wind"].settings["rate"] != 4)


@pytest.mark.parametrize(("robot", "build"), [("emir", EMIR), ("turtlebot3", choose_build("turtlebot3", ["a1"]))])
def test_init_fills_in_the_reference_file_and_keeps_its_comments(tmp_path, robot, build):
    found = {f'/dev/a "{path}" #': device for path, device in identified(build).items()}
    text, missing = init.fill_in(robot, found)
    (tmp_path / "robot.toml").write_text(text)
    config = load_config(tmp_path / "robot.toml")
    assert (missing, config.wind.rate, config.lidar.model) == ([], 4, "a2" if robot == "emir" else "a1")
    assert config.ports == {f"{device.section}.port": path for path, device in found.items()}
    assert text.count("# ") >= (ROOT / f"device/robots/{robot}.toml").read_text().count("# ")


def test_init_never_overwrites_and_never_guesses_between_two_devices(tmp_path):
    with pytest.raises(InputError, match="replace it with --force"):
        init.init(write_config(tmp_path))
    with pytest.raises(InputError, match="--port"):
        init.fill_in("emir", dict.fromkeys("ab", identify.Found("gas", "a PMS7003", {})))
    assert init.fill_in("emir", {})[1] == ["lidar", "wind", "gas"]


def test_ports_get_names_that_survive_a_reboot(tmp_path):
    (tmp_path / "serial/by-path").mkdir(parents=True)
    for name in ("ttyUSB0", "ttyACM0", "ttyAMA0", "ttyAMA10"):
        (tmp_path / name).touch()
    (tmp_path / "serial0").symlink_to("ttyAMA10")
    (tmp_path / "serial/by-path/usb-0:1.3").symlink_to("../../ttyUSB0")
    names = [identify.lasting_name(port, tmp_path) for port in identify.serial_ports(tmp_path)]
    assert names == [str(tmp_path / name) for name in ("serial/by-path/usb-0:1.3", "ttyACM0", "ttyAMA0")]


def examine(folder, build=TURTLEBOT3, faults=(), room=None, **sections):
    virtual = VirtualRig(Rig(room or make_room(0), 0, build, list(map(parse_fault, faults))))
    path = write_config(folder, None, build, **sections)
    findings = doctor.examine(path, load_config(path), virtual)
    assert virtual.rig.body.rolled == (0, 0)
    return {finding.part: finding for finding in findings}


def test_a_healthy_robot_shows_each_rate_and_value(tmp_path):
    found = examine(tmp_path, choose_build("emir", ["gyro"]))
    assert not [finding for finding in found.values() if finding.problem]
    rates = {"wind": 4, "gas": 1, "lidar": 10, "battery": 2, "gyro": 20, "gpio": 20}
    assert {name: found[name].rate for name in rates} == pytest.approx(rates, rel=0.1)
    assert found["battery"].value == "12.1 V"
    assert float(found["wind"].value.split()[0]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("options", "part", "words"),
    [
        ({"wind": {"port": "gas"}, "gas": {"port": "wind"}}, "wind", "has a PMS7003; that port belongs in [gas]"),
        (
            {"build": choose_build("turtlebot3", ["polled"]), "wind": {"polled": False}},
            "wind",
            "set 'wind.polled' to true",
        ),
        ({"build": choose_build("emir", ["a1"]), "lidar": {"rate": 15}}, "lidar", "'lidar.rate'"),
        ({"faults": ["wind-blocked"]}, "wind", "between its transducers"),
        ({"faults": ["battery-low"]}, "drive", "charge it"),
        ({"faults": ["button"], "build": EMIR}, "gpio", "stop button"),
        ({"faults": ["battery-silent"], "build": EMIR}, "battery", "i2cdetect"),
        ({"room": make_room(0, gas_background=4000)}, "baseline", "stale, or the air is not clean"),
        ({"room": make_room(0, gas_background=600)}, "baseline", "stale: the count has fallen"),
        ({"mission": {"model": "plum"}}, "model", "did you mean 'plume'"),
    ],
)
def test_a_fault_is_named_with_its_cure(tmp_path, options, part, words):
    assert words in examine(tmp_path, **options)[part].problem


def test_a_calibration_that_is_old_or_overruled_is_stale(tmp_path):
    file = tmp_path / "robot.calibration.json"
    write_together(part_files(file, "baseline", {"gas.baseline": 2120}, {}, None))
    write_together(part_files(file, "wind", {"wind.angle": 20}, {}, {"wind": {"angle": 0}}))
    assert not examine(tmp_path)["baseline"].problem
    stored = json.loads(file.read_text())
    stored["baseline"]["date"] = "2026-01-01T10:00:00+0100"
    file.write_text(json.dumps(stored))
    found = examine(tmp_path, wind={"angle": 90})
    assert "days old; run `calibrate baseline`" in found["baseline"].problem
    assert "'wind.angle' was edited" in found["calibration"].problem


@pytest.mark.parametrize(
    ("library", "old", "new", "words"),
    [
        ("pigpio", "", "", "All is well"),
        (
            "pigpio",
            "rate = 4.0",
            "rate = 4.0\nbaud = 19200",
            "wrong baud rate: it is a WindSonic at 9600 baud; set 'wind.baud' to 9600",
        ),
        ("pigpio", '"a2"', '"a3"', "set 'lidar.model' to a2"),
        ("pigpio", "pigpio_port = ", "pigpio_port = {closed} #", "sudo pigpiod -l"),
        ("kernel", "pwmchip0", "pwmchip9", "add dtoverlay=pwm-2chan"),
        ("kernel", "pwm = 19", "pwm = 12", "one PWM channel; take 12 or 18, and 13 or 19"),
        ("pigpio", "pwm = 19", "pwm = 12", "one PWM channel; take one of 12 and 18"),
        ("pigpio", "busy", "", "in use by"),
    ],
)
def test_doctor_as_a_process(tmp_path, library, old, new, words):
    with contextlib.ExitStack() as stack:
        emulator = Emulator(make_room(0), tmp_path, build=choose_build("emir", library=library))
        stack.callback(emulator.close)
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        text = emulator.config.read_text()
        emulator.config.write_text(text.replace(old, new.format(closed=closed.getsockname()[1])))
        if old == "busy":
            thief = stack.enter_context(
                subprocess.Popen(["sleep", "60"], stdin=stack.enter_context((tmp_path / "ports/gas").open("rb")))
            )
            stack.callback(thief.kill)
        command = [sys.executable, ROOT / "device/setup_robot.py", "doctor", "--config", emulator.config]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            rigs = list(emulator.runs(lambda: process.poll() is not None))
            assert words in process.stdout.read()
    assert process.returncode == bool(old)
    assert all(rig.body.rolled == (0, 0) for rig in rigs)


def test_a_login_console_and_a_missing_group(tmp_path, monkeypatch):
    (tmp_path / "ttyS0").touch()
    (tmp_path / "serial0").symlink_to("ttyS0")
    port = str(tmp_path / "ttyS0")
    (tmp_path / "cmdline").write_text("console=serial0,115200 console=tty1 rootwait")
    assert "raspi-config" in system.port_problem(port, tmp_path)
    (tmp_path / "cmdline").write_text("console=tty1 rootwait")
    assert system.port_problem(port, tmp_path) == ""
    monkeypatch.setattr(os, "access", lambda *_: False)  # the tests may run as root, who can open anything
    assert f"usermod -aG {(tmp_path / 'ttyS0').group()} $USER" in system.port_problem(port, tmp_path)


def test_an_emulated_port_is_garbled_at_another_baud_rate(tmp_path):
    terminal = Terminal(tmp_path / "port", 9600)
    for baud, sent, heard in ((9600, b"A", b"A"), (115_200, b"A", b"\xe1")):
        with contextlib.closing(SerialPort(str(terminal.link), baud)) as port:
            terminal.write(sent)
            assert next(filter(None, (port.read(0) for _ in range(10**6)))) == heard
    terminal.plug(False)


def test_the_bridges_unit_quotes_its_paths_and_spares_the_guard(tmp_path):
    (folder := tmp_path / 'my "100%" $robot').mkdir()
    with pytest.raises(InputError, match=r"\[link\]"):
        service.write_unit(write_config(folder))
    assert "systemctl enable" in service.write_unit(write_config(folder, link={"address": "127.0.0.1"}))
    unit = (folder / service.NAME).read_text()
    assert r'/my \"100%%\" $$robot/robot.toml"' in unit
    assert ("run_bridge.py" in unit, "KillMode=process" in unit) == (True, True)
