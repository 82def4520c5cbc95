"""The I2C chips, and the serial sensors' other modes."""

import math
import re
import sys
import types

import numpy as np
import pytest

from plumepilot_device.config.load import load_config
from plumepilot_device.control.robot import openers
from plumepilot_device.drivers import i2c
from plumepilot_device.drivers.gas.ads1115 import Ads1115
from plumepilot_device.drivers.gas.pms7003 import Pms7003
from plumepilot_device.drivers.ina219 import Ina219
from plumepilot_device.drivers.kinds import ANEMOMETERS, GAS_SENSORS, LIDARS, Driver
from plumepilot_device.drivers.mpu6050 import Mpu6050
from plumepilot_device.drivers.sections import BatterySettings, GasSettings, GyroSettings, WindSettings
from plumepilot_device.drivers.wind.windsonic import WindSonic
from plumepilot_device.hardware.port import SerialPort
from plumepilot_device.outcome import RobotFault, Status
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import choose_build
from plumepilot_host.emulator.robot.faults import parse_fault
from plumepilot_host.emulator.system.terminal import Terminal
from plumepilot_host.emulator.virtual import VirtualRig
from robots import ROOT, SOURCE, make_room, run_virtual, write_config


class Registers:
    """A chip that holds the given bytes."""

    def __init__(self, held):
        self.held, self.written = {register: bytes.fromhex(text) for register, text in held.items()}, []

    def read_i2c_block_data(self, address, register, length):
        return list(self.held[register][:length])

    def write_i2c_block_data(self, address, register, data):
        self.written.append((address, register, bytes(data).hex()))


@pytest.mark.parametrize(("raw", "level"), [("1234", 2 * 0x1234), ("fffe", 0), ("7fff", 65535)])
def test_ads1115_sends_the_published_configuration_and_reads_the_high_byte_first(raw, level):
    bus = Registers({0: raw, 1: "c383"})
    chip = Ads1115(bus, GasSettings(warm_up=0))
    assert chip.poll(0) == []  # what the register held is from before this run
    assert bus.written == [(0x48, 1, "c383")]
    assert chip.poll(0.25)[0][1:3] == (level, level == 65535)


@pytest.mark.parametrize("config", ["4383", "8583"])
def test_an_ads1115_that_is_busy_or_has_restarted_is_not_clean_air(config):
    chip = Ads1115(Registers({0: "0000", 1: config}), GasSettings(warm_up=0))
    assert chip.poll(0) + chip.poll(0.25) + chip.poll(0.5) == []


def test_an_analogue_sensor_warms_up_first():
    chip = Ads1115(Registers({0: "1000", 1: "c383"}), GasSettings(warm_up=2))
    assert [bool(chip.poll(time)) for time in range(4)] == [False, False, True, True]


def test_ina219_drops_the_flag_bits_and_keeps_the_currents_sign():
    (reading,) = Ina219(Registers({0: "399f", 1: "f060", 2: "5dc3"}), BatterySettings()).poll(0)
    assert reading[1:] == pytest.approx((12.0, -0.4))


@pytest.mark.parametrize("upside_down", [False, True])
def test_mpu6050_is_woken_zeroed_and_scaled(upside_down):
    bus = Registers({0x47: "ff9c", 0x6B: "40", 0x75: "68"})
    chip = Mpu6050(bus, GyroSettings(upside_down=upside_down))
    assert [chip.poll(n / 20) for n in range(30)][-1][0].rate == pytest.approx(0)
    assert bus.written == [(0x68, 0x6B, "01"), (0x68, 0x1A, "05"), (0x68, 0x1B, "08")]
    bus.held[0x47] = (655 - 100).to_bytes(2, "big")
    assert math.degrees(chip.poll(2)[0].rate) == pytest.approx(-10 if upside_down else 10)


def test_another_chip_at_the_gyros_address_is_named():
    chip = Mpu6050(Registers({0x47: "0000", 0x75: "71"}), GyroSettings())
    assert chip.poll(0) == []
    assert "0x71" in chip.trouble


def test_a_missing_bus_names_its_cure(monkeypatch):
    smbus2 = pytest.importorskip("smbus2")

    def missing(*_):
        raise FileNotFoundError

    monkeypatch.setattr(smbus2.SMBus, "open", missing)
    with pytest.raises(RobotFault, match="raspi-config"):
        i2c.open_bus(1)


@pytest.mark.parametrize("fault", ["gyro-restart@3.2", "gyro-silent@3.2+1"])
def test_a_gyro_keeps_the_heading_of_a_robot_with_no_encoders(tmp_path, fault):
    def error(parts):
        build = choose_build("emir", parts, ["encoders", "lidar"])
        _, rig, run = run_virtual(tmp_path, build=build, faults=[fault], mission={"time_limit": 60})
        return abs(math.remainder(run.decisions[-1]["pose"][2] - heading_at(rig, run.decisions[-1]["time"]), math.tau))

    def heading_at(rig, time):
        return max(point for point in rig.path if point[0] <= time)[3]

    assert error(["gyro"]) < 0.1 < 0.2 < error([])


def readings(make, port, parts, seconds, faults=()):
    virtual = VirtualRig(Rig(make_room(), 0, choose_build("turtlebot3", parts), [parse_fault(f) for f in faults]))
    driver, got = make(virtual.ports[port]), []
    while virtual.now() < seconds:
        got += driver.poll(virtual.now())
        virtual.wait_until(virtual.now() + 0.05)
    return got, driver, virtual


def test_a_polled_windsonic_is_asked_and_is_enabled_again_after_a_restart():
    def times(**settings):
        got = readings(
            lambda port: WindSonic(port, WindSettings(rate=4, **settings)), "wind", ["polled"], 10, ["wind-restart@2"]
        )[0]
        return np.array([reading.time for reading in got])

    polled = times(polled=True)
    assert ((polled < 2).sum(), ((polled > 2.1) & (polled < 7)).sum(), (polled > 8).sum()) == (8, 0, 8)
    assert len(times(polled=False)) == len(times(polled=True, node="B")) == 0


def test_a_passive_pms7003_is_asked_marks_repeats_and_is_left_active():
    got, driver, virtual = readings(lambda port: Pms7003(port, GasSettings(passive=True)), "gas", [], 23)
    assert not virtual.rig.devices["gas"].active
    assert len(got) == 23
    assert sum(not reading.repeat for reading in got) in (10, 11)  # a new value every 2.3 s
    driver.close()
    virtual.wait_until(virtual.now())
    assert virtual.rig.devices["gas"].active


def test_the_newest_of_a_backlog_wins():
    _, driver, virtual = readings(lambda port: Pms7003(port, GasSettings()), "gas", [], 1, ["gas-overflow@20"])
    virtual.wait_until(22)
    assert [(reading.level, reading.saturated) for reading in driver.poll(22)] == [(65535, True)]


def test_a_gas_sensor_that_restarts_pauses_the_mission_for_its_whole_warm_up(tmp_path):
    outcome, _, run = run_virtual(tmp_path, faults=["gas-restart@10"])
    assert outcome.status == Status.FOUND
    assert not [d for d in run.decisions if 13 < d["time"] < 40 or d["level"] == 0]


@pytest.mark.parametrize("robot", ["turtlebot3", "emir"])
def test_every_sensor_works_with_either_drive(tmp_path, robot):
    build = choose_build(robot, ["ads1115", "polled", "express", "gyro", "battery", "encoders", "button"])
    outcome, rig, run = run_virtual(tmp_path, build=build)
    assert math.dist(outcome.source, SOURCE) < 0.5
    assert run.decisions[-1]["pose"] == pytest.approx(rig.body.pose, abs=0.05)
    assert (run.states[-1]["volts"], bool(run.scans), rig.board.abuses) == (12.1, True, [])


def test_a_port_is_exclusive_survives_unplugging_and_tolerates_having_no_dtr(tmp_path):
    terminal = Terminal(tmp_path / "port")
    port = SerialPort(str(terminal.link), 256_000)
    with pytest.raises(RobotFault, match="another program"):
        SerialPort(str(terminal.link), 9600)
    port.set_dtr(False)
    terminal.plug(False)
    port.write(b"lost")
    assert port.read(0) == port.read(1) == b""
    terminal.plug(True)
    port.read(2)
    terminal.write(b"back")
    assert next(filter(None, (port.read(2) for _ in range(10**6)))) == b"back"
    port.close()
    terminal.plug(False)


def test_the_manuals_new_sensor_takes_one_file_and_one_line(tmp_path, monkeypatch):
    code = re.search("```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)[1]
    monkeypatch.setitem(sys.modules, "plumepilot_device.drivers.gas.counter", module := types.ModuleType("counter"))
    exec(code, vars(module))
    monkeypatch.setitem(GAS_SENSORS, "counter", Driver("gas.counter", "Counter", 9600))

    def fit(rig):
        rig.devices["gas"] = types.SimpleNamespace(exchange=lambda received: b"1234\r\n")

    run = run_virtual(tmp_path, prepare=fit, gas={"sensor": "counter"}, mission={"time_limit": 6})[2]
    assert {decision["level"] for decision in run.decisions} == {1234}


@pytest.mark.parametrize(
    ("kinds", "section", "settings", "baud"),
    [
        (ANEMOMETERS, "wind", {"sensor": "new"}, 230_400),
        (ANEMOMETERS, "wind", {"sensor": "new", "baud": 4800}, 4800),
        (LIDARS, "lidar", {"model": "new"}, 230_400),
    ],
)
def test_a_new_anemometer_or_lidar_takes_one_file_and_one_line(tmp_path, monkeypatch, kinds, section, settings, baud):
    module = types.SimpleNamespace(New=lambda port, settings: (port, settings))
    monkeypatch.setitem(sys.modules, f"plumepilot_device.drivers.{section}.new", module)
    monkeypatch.setitem(kinds, "new", Driver(f"{section}.new", "New", 230_400))
    config = load_config(write_config(tmp_path, build=choose_build("emir"), **{section: settings}))
    hardware = types.SimpleNamespace(open_port=lambda path, baud: (path, baud))

    opener = dict(openers(config, hardware))[section]
    given = getattr(config, section)
    assert opener() == ((given.port, baud), given)
