"""H-bridges and encoders: the PWM map, the guard, and each library's way to the pins."""

import contextlib
import math
import select
import threading
from pathlib import Path

import numpy as np
import pigpio
import pytest

from plumepilot_core.body import pwm
from plumepilot_device.config.load import load_config
from plumepilot_device.drivers.drives.gpio import Gpio, wiring_of
from plumepilot_device.guard import rpi_pins
from plumepilot_device.guard.logic import Guard
from plumepilot_device.guard.pigpio_pins import PigpioPins
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import STOP, Command, Wheels
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import EMIR, choose_build
from plumepilot_host.emulator.robot.faults import Fault
from plumepilot_host.emulator.system.daemon import Daemon
from plumepilot_host.emulator.system.sysfs import PwmChip
from plumepilot_host.emulator.virtual import VirtualPins, VirtualRig
from robots import make_room, write_config


def test_zero_is_off_and_any_other_command_is_30_to_100_percent():
    assert pwm.duty(np, np.array([0, 1e-9, 0.5, 1, 7, -0.5]), 0.3) == pytest.approx([0, 0.3, 0.65, 1, 1, -0.65])


def configured(folder, build=EMIR, **sections):
    return load_config(write_config(folder, None, build, **sections))


@pytest.mark.parametrize(
    ("gpio", "frequency"),
    [({}, 20_000), ({"library": "kernel"}, 20_000), ({"library": "rpi-gpio"}, 1000), ({"frequency": 330_000}, 330_000)],
)
def test_the_frequency(tmp_path, gpio, frequency):
    assert wiring_of(configured(tmp_path, gpio=gpio)).frequency == frequency


@pytest.mark.parametrize("encoder", [[], [5], [5, 6]])
@pytest.mark.parametrize("parts", [[], ["two-pin"]])
@pytest.mark.parametrize("command", [(0.005, 0), (-0.03, 0), (0, 0.1), (0, -0.3), (0.04, 0.2), (0.15, 0), (0, 1.2)])
def test_any_speed_gives_the_right_distance_and_angle(tmp_path, command, parts, encoder):
    build = choose_build("emir", parts, ["lidar"])
    config = configured(tmp_path, build, left={"encoder": encoder}, right={"encoder": [16, 20][: len(encoder)]})
    virtual = VirtualRig(Rig(make_room(), 0, build))
    drive, duties = Gpio(virtual.open_guard(wiring_of(config)), config), set()
    for cycle in range(220):
        wheels = drive.poll(virtual.now())[-1]
        drive.command(virtual.now(), Command(*command) if cycle < 200 else STOP)
        duties |= set(virtual.rig.board.duties.values())
        virtual.wait_until(virtual.now() + 0.05)
    wanted = 10 * (command[0] + np.array([-0.12, 0.12]) * command[1])
    assert virtual.rig.body.rolled == pytest.approx(wanted, rel=0.03)  # the motors are 2 % off
    assert isinstance(wheels, Wheels)
    assert wheels[1:] == (
        pytest.approx(virtual.rig.body.rolled, abs=5e-4) if encoder else pytest.approx(wanted, rel=0.01)
    )
    assert all(duty == 0 or 0.3 <= duty <= 1 for duty in duties)


@pytest.mark.parametrize("parts", [[], ["two-pin"]])
def test_the_guard_reverses_a_bridge_only_when_it_is_off_and_obeys_only_fresh_commands(tmp_path, parts):
    build = choose_build("emir", parts)
    rig = Rig(make_room(), 0, build)
    rig.board.pwm(18, 1.0, 1000)  # as a program that crashed left it
    guard = Guard(wiring_of(configured(tmp_path, build)), VirtualPins(rig, 1000))
    assert not any(rig.body.speeds)
    for duties, age, ways in [
        ((1, 1), 0, (1, -1)),
        ((-1, -1), 0.19, (-1, 1)),
        ((1, 1), 0.21, (0, 0)),
        ((9, math.nan), 0, (1, 0)),
    ]:
        guard.serve(duties, age)
        assert tuple(np.sign(rig.body.speeds)) == ways
    assert (rig.board.abuses, rig.board.duties[18]) == ([], 1)


def test_the_guard_itself_latches_the_button(tmp_path):
    rig = Rig(make_room(), 0, EMIR)
    guard = Guard(wiring_of(configured(tmp_path)), VirtualPins(rig, 1000))
    for level, moving in ((0, True), (1, False), (0, False)):
        rig.board.levels[21] = level
        assert guard.serve((1, 1), 0).pressed != moving == any(rig.body.speeds)


@contextlib.contextmanager
def serving(step):
    done = threading.Event()

    def serve():
        while not done.is_set():
            step()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def daemon():
    daemon = Daemon(Rig(make_room(), 0, EMIR))
    with contextlib.closing(daemon), serving(lambda: daemon.serve(select.select(daemon.sockets, [], [], 0.01)[0])):
        yield daemon


def test_the_real_pigpio_client_sends_the_published_bytes_and_pwm_outlives_it(tmp_path, daemon, monkeypatch):
    monkeypatch.setenv("PIGPIO_PORT", "1")
    pins = PigpioPins(wiring_of(configured(tmp_path, gpio={"pigpio_port": daemon.port, "frequency": 330_000})))
    link, sent = pins._pi.sl.s, []

    class Tap:
        recv, close = link.recv, link.close

        def sendall(self, data):
            sent.append(data.hex())
            link.sendall(data)

    pins._pi.sl.s = Tap()
    pins.pwm(18, 0.3)
    assert sent == ["56000000120000001009050004000000e0930400"]
    with pytest.raises(pigpio.error, match="no hardware PWM"):
        pins.pwm(17, 0.3)
    pins._pi.stop()
    assert (daemon._rig.board.duties[18], daemon._rig.board.frequencies[18]) == (0.3, 330_000)


def test_a_pigpio_daemon_that_has_gone_is_noticed(tmp_path, daemon):
    pins = PigpioPins(wiring_of(configured(tmp_path, gpio={"pigpio_port": daemon.port})))
    pins.check()
    daemon._rig.body.faults = [Fault("pigpio-gone")]
    daemon._rig.body.advance(0.01)
    with pytest.raises(RobotFault, match="CUT THE MOTORS' POWER"):
        pins.check()
    pins._pi.stop()


def test_no_pigpio_daemon_names_the_cure(tmp_path):
    daemon = Daemon(Rig(make_room()))
    daemon.close()
    with pytest.raises(RobotFault, match=r"sudo pigpiod -l.*kernel"):
        PigpioPins(wiring_of(configured(tmp_path, gpio={"pigpio_port": daemon.port})))


def kernel(folder, **sections):
    return wiring_of(configured(folder, gpio={"library": "kernel", "pwm_chip": str(folder / "chip")}, **sections))


def test_kernel_pwm_is_exported_and_its_duty_is_zeroed_before_a_new_period(tmp_path, monkeypatch):
    chip, board, written, write = PwmChip(tmp_path / "chip"), Rig(make_room(), 0, EMIR).board, [], Path.write_text
    wiring = kernel(tmp_path)
    with serving(lambda: chip.serve(board)):
        rpi_pins._open_channels(wiring, 50_000)
    (chip.path / "pwm0/duty_cycle").write_text("40000")
    chip.serve(board)
    assert (board.duties[18], board.frequencies[19]) == (0.8, 20_000)
    monkeypatch.setattr(Path, "write_text", lambda path, text: written.append((path.name, write(path, text) and text)))
    rpi_pins._open_channels(wiring, 3030)
    assert written == [("duty_cycle", "0"), ("period", "3030"), ("enable", "1")] * 2


def test_kernel_pwm_names_what_is_wrong(tmp_path):
    with pytest.raises(RobotFault, match="dtoverlay=pwm-2chan"):
        rpi_pins.KernelPins(kernel(tmp_path))
    PwmChip(tmp_path / "chip")
    with pytest.raises(RobotFault, match="one PWM channel"):
        rpi_pins.KernelPins(kernel(tmp_path, right={"pwm": 12}))


def test_a_pi_5_has_another_chip_and_other_channels(tmp_path):
    (PwmChip(tmp_path / "pwmchip2", "1f00098000.pwm").path / "npwm").write_text("4")
    chip = rpi_pins.find_chip(tmp_path)
    for number in (2, 3):
        (chip / f"pwm{number}").mkdir()
        for name in ("period", "duty_cycle", "enable"):
            (chip / f"pwm{number}" / name).write_text("0")
    channels = rpi_pins._open_channels(kernel(tmp_path)._replace(pwm_chip=str(chip)), 50_000)
    assert channels == {18: tmp_path / "pwmchip2/pwm2", 19: tmp_path / "pwmchip2/pwm3"}


def test_rpi_gpio_off_a_pi_names_the_cure(tmp_path, monkeypatch):
    (tmp_path / "RPi.py").write_text("raise RuntimeError('This module can only be run on a Raspberry Pi!')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RobotFault, match="rpi-lgpio"):
        rpi_pins.RpiPins(kernel(tmp_path))


def test_a_channel_that_was_left_inverted_does_not_run_the_motor(tmp_path):
    chip, board = PwmChip(tmp_path / "chip"), Rig(make_room(), 0, EMIR).board
    with serving(lambda: chip.serve(board)):
        rpi_pins._open_channels(kernel(tmp_path), 50_000)
    (chip.path / "pwm0/polarity").write_text("inversed\n")
    rpi_pins._open_channels(kernel(tmp_path), 50_000)
    chip.serve(board)
    assert board.duties[18] == 0


def test_an_error_with_one_motor_does_not_leave_the_other_running(tmp_path):
    rig = Rig(make_room(), 0, EMIR)
    pins = VirtualPins(rig, 1000)
    guard = Guard(wiring_of(configured(tmp_path)), pins)
    guard.serve((1, 1), 0)
    pins.pwm = lambda pin, duty: 1 / 0 if pin == 18 else rig.board.pwm(pin, duty, 0)
    with pytest.raises(ZeroDivisionError):
        guard.stop()
    assert rig.board.duties[19] == 0
