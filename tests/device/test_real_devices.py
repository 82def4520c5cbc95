"""What the real devices do that a kind emulator would hide."""

import math
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_device.config.load import load_config
from plumepilot_device.drivers.drives.opencr import OpenCR, velocity
from plumepilot_device.drivers.gas.ads1115 import Ads1115
from plumepilot_device.drivers.lidar.rplidar import Rplidar
from plumepilot_device.drivers.mpu6050 import Mpu6050
from plumepilot_device.drivers.sections import DriveSettings, GasSettings, GyroSettings, LidarSettings
from plumepilot_device.guard import rpi_pins
from plumepilot_device.guard.wiring import Wiring
from plumepilot_device.outcome import RobotFault, Status
from plumepilot_device.readings import CYCLE, Command
from plumepilot_device.setup import doctor
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import TURTLEBOT3, Truth, choose_build
from plumepilot_host.emulator.robot.faults import parse_fault
from plumepilot_host.emulator.system.sysfs import PwmChip
from plumepilot_host.emulator.virtual import VirtualRig
from robots import explore_virtual, make_room, run_virtual, write_config

WITH_LIDAR = choose_build("turtlebot3", ["lidar"])


def virtual_rig(build=TURTLEBOT3, *faults):
    return VirtualRig(Rig(make_room(0), 0, build, [parse_fault(fault) for fault in faults]))


def listen(virtual, device, seconds):
    readings = []
    for _ in range(round(seconds / CYCLE)):
        readings += device.poll(virtual.now())
        virtual.wait_until(virtual.now() + CYCLE)
    return readings


def test_an_emulated_servo_rejects_too_high_a_goal_and_keeps_its_old_one():
    virtual = virtual_rig()
    drive = OpenCR(virtual.ports["drive"], DriveSettings())
    drive.command(0, Command(0.1, 0))
    virtual.wait_until(CYCLE)
    virtual.ports["drive"].write(velocity(Command(0.2, 0.5)))
    virtual.wait_until(2 * CYCLE)
    assert virtual.rig.body.speeds == pytest.approx((0.16, 0.1))


def test_no_command_makes_a_goal_that_a_servo_rejects():
    virtual = virtual_rig()
    drive = OpenCR(virtual.ports["drive"], DriveSettings(track=0.147))  # as calibration may find it
    for speed, turn in np.random.default_rng(0).uniform([-0.3, -3], [0.3, 3], (300, 2)).tolist():
        drive.command(virtual.now(), Command(speed, turn))
        virtual.wait_until(virtual.now() + CYCLE)
    assert virtual.rig.devices["drive"].rejected == 0


def test_a_stored_top_speed_that_the_servos_cannot_reach_is_lowered(tmp_path):
    _, rig, run = explore_virtual(tmp_path, WITH_LIDAR, drive={"top_speed": 0.267}, explore={"time_limit": 20})
    assert (run.config.drive.top_speed, rig.devices["drive"].rejected) == (0.205, 0)
    assert min(rig.body.rolled) > 1
    waffle = load_config(write_config(tmp_path, drive={"top_speed": 0.267, "track": 0.287}))
    assert waffle.drive.top_speed == 0.255


@pytest.mark.parametrize("torque_comes_back", [False, True])
def test_a_dip_in_the_servos_power_is_a_named_fault_and_the_odometry_does_not_jump(tmp_path, torque_comes_back):
    def dip(virtual):
        board = virtual.rig.devices["drive"]
        if virtual.now() > 10 and torque_comes_back:
            board.origin = (0, 0)

    outcome, rig, run = run_virtual(tmp_path, each_cycle=dip, faults=[] if torque_comes_back else ["servo-dip@10"])
    assert outcome.status == Status.FAULT
    assert "servos lost power" in outcome.message
    assert rig.body.time < 10.5
    assert math.dist(run.states[-1]["pose"][:2], rig.body.pose[:2]) < 0.1


def pi5(root, *devices):
    for number, device in enumerate(devices):
        (PwmChip(root / f"pwmchip{number}", device).path / "npwm").write_text("4")


def test_the_headers_pwm_chip_is_known_by_its_device(tmp_path):
    pi5(tmp_path, "1f0009c000.pwm", "107d517a80.pwm", "1f00098000.pwm")
    assert rpi_pins.find_chip(tmp_path).name == "pwmchip2"


def test_the_fan_of_a_pi_5_is_never_driven(tmp_path):
    pi5(tmp_path, "1f0009c000.pwm", "107d517a80.pwm")
    with pytest.raises(RobotFault, match="dtoverlay=pwm-2chan"):
        rpi_pins.find_chip(tmp_path)
    wiring = Wiring("kernel", 20_000, ((18, (23,), False),), (), None, 8888, str(tmp_path / "pwmchip0"))
    with pytest.raises(RobotFault, match="fan"):
        rpi_pins.KernelPins(wiring)
    assert not (tmp_path / "pwmchip0/export").read_text()


@pytest.mark.parametrize("full_scale", [6.144, 4.096, 2.048])
def test_an_ads1115_at_its_supply_is_saturated(full_scale):
    virtual = virtual_rig(choose_build("emir", ["ads1115"]), "gas-overflow@1")
    readings = listen(virtual, Ads1115(virtual.rig.bus, GasSettings(warm_up=0, full_scale=full_scale)), 2)
    assert not readings[0].saturated
    assert (readings[-1].saturated, readings[-1].level) == (True, FULL_SCALE)


@pytest.mark.parametrize(("identity", "works"), [(0x68, True), (0x70, True), (0x72, True), (0x98, True), (0, False)])
def test_boards_that_are_sold_as_an_mpu6050_are_taken(identity, works):
    virtual = virtual_rig(choose_build("emir", ["gyro"]))
    virtual.rig.bus.gyro.registers[0x75] = identity
    assert bool(listen(virtual, Mpu6050(virtual.rig.bus, GyroSettings()), 2)) == works


@pytest.mark.parametrize(("faults", "rate"), [((), 10.1), (("lidar-slow",), 4.04)])
def test_the_ages_of_a_scans_beams_go_by_the_measured_turn_rate(faults, rate):
    virtual = virtual_rig(WITH_LIDAR, *faults)
    scans = listen(virtual, Rplidar(virtual.ports["lidar"], LidarSettings()), 4)
    assert np.ptp(scans[-1].ages) == pytest.approx(1 / rate, rel=0.06)


def test_a_lidar_that_turns_slowly_does_not_keep_stopping_the_robot(tmp_path):
    _, _, run = explore_virtual(tmp_path, WITH_LIDAR, faults=["lidar-slow"], explore={"time_limit": 15})
    assert not [record for record in run.gate if record["time"] > 4 and record["hold"]]


def test_a_lidar_that_hangs_upside_down_can_be_given_as_mirrored():
    def nearest(mirrored):
        virtual = virtual_rig(replace(WITH_LIDAR, truth=Truth(lidar_mirrored=mirrored)))
        scan = listen(virtual, Rplidar(virtual.ports["lidar"], LidarSettings(angle=180, mirrored=mirrored)), 2)[-1]
        return scan.points[np.abs(scan.points) < 0.7].mean()

    assert nearest(True) == pytest.approx(nearest(False), abs=0.05)
    assert abs(nearest(False).imag) > 0.3


def test_the_doctor_names_rs422_as_a_cause_of_a_silent_windsonic(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "port_problem", lambda path: "")
    findings, _ = doctor._devices(load_config(write_config(tmp_path)), virtual_rig(TURTLEBOT3, "wind-silent"))
    assert "RS-422" in next(finding.problem for finding in findings if finding.part == "wind")
