"""Decoders and emulated devices against published byte vectors, and against damaged streams."""

import math
import struct

import numpy as np
import pytest

from plumepilot_device.drivers.drives import opencr
from plumepilot_device.protocols import dynamixel, pms7003, windsonic
from plumepilot_device.readings import Command
from plumepilot_host.emulator.devices import gas
from plumepilot_host.emulator.devices.opencr import OpenCR
from plumepilot_host.emulator.devices.windsonic import WindSonic, gill_line
from plumepilot_host.emulator.rig import Rig
from robots import ROOT, make_room

HEX = bytes.fromhex


def gill(body, check):
    return f"\x02{body}\x03{check}\r\n".encode()


def comes_from(degrees, speed):
    return -speed * math.cos(math.radians(degrees)), speed * math.sin(math.radians(degrees))


WIND_VECTORS = [
    ("Q,229,002.74,M,00,", "16", comes_from(229, 2.74)),
    ("Q,349,000.05,M,00,", "15", comes_from(349, 0.05)),
    ("Q,031,000.06,M,00,", "1A", comes_from(31, 0.06)),
    ("Q,,000.03,M,00,", "2D", (0, 0)),
    ("Q,,000.04,M,00,", "2A", (0, 0)),
    ("Q,+000.01,-000.01,M,00,", "36", (0.01, -0.01)),
    ("Q,+001.59,-002.74,M,00,", "3A", (1.59, -2.74)),
    ("Q,,,M,04,", "34", (None, None)),
    ("Q,999,999.99,M,04,", "1A", (None, None)),
]


@pytest.mark.parametrize(("body", "check", "wind"), WIND_VECTORS)
def test_windsonic_vectors(body, check, wind):
    (line,), _ = windsonic.decode(gill(body, check))
    assert (line.x, line.y) == pytest.approx(wind)
    assert bool(line.fault) == (wind[0] is None)
    assert gill_line(body) == gill(body, check)


def test_wind_from_the_right_moves_air_to_the_left():
    assert WindSonic.line(0, 1) == gill_line("Q,090,001.00,M,00,")
    assert WindSonic.line(-1, 0) == gill_line("Q,000,001.00,M,00,")


def test_windsonic_nmea_among_power_on_text():
    lines, _ = windsonic.decode(b"WINDSONIC\r\nCHECKSUM ROM:AB7D AB7D *PASS*\r\n$IIMWV,120,R,002.10,M,A*10\r")
    assert [line[:2] for line in lines] == [pytest.approx(comes_from(120, 2.1))]


@pytest.mark.parametrize(("unit", "speed"), [("N", 5.14444), ("P", 4.4704), ("K", 2.77778), ("F", 0.0508)])
def test_windsonic_units_from_any_node(unit, speed):
    (line,), _ = windsonic.decode(gill_line(f"B,180,010.00,{unit},00,"))
    assert line.x == pytest.approx(speed, rel=1e-5)


def test_a_frozen_direction_in_calm_air_is_no_wind():
    assert windsonic.decode(gill_line("Q,123,000.04,M,00,"))[0] == [(0, 0, "")]


@pytest.mark.parametrize(
    ("frame", "counts"),
    [
        ("424d001c00000008000800000008000800d20046002d001e00000000970002c5", [210]),
        ("424d001c000000050005000000050005008a002e0017000f0000000097000234", [138]),
        ("424d001c0005000d00160005000d001602fd00fc001d000f00060006970003c5", [765]),
        (("424d001c" + "00" * 24 + "97000142") * 2, [0, 0]),
        ("424d001c0000000a00200000000a002000000000000000000000000097000196", []),
        ("424d0004e1000174", []),
    ],
)
def test_pms7003_vectors(frame, counts):
    assert [f.count_0_3 for f in pms7003.decode(HEX(frame))[0]] == counts


def test_pms7003_commands_and_the_emulators_answers():
    commands = pms7003.PASSIVE, pms7003.ACTIVE, pms7003.READ, pms7003.SLEEP, pms7003.WAKE
    expected = ["424de100000170", "424de100010171", "424de200000171", "424de400000173", "424de400010174"]
    assert [command.hex() for command in commands] == expected
    sensor = Rig(make_room()).devices["gas"]
    assert sensor.exchange(pms7003.PASSIVE) == HEX("424d0004e1000174")
    assert sensor.exchange(pms7003.SLEEP) == HEX("424d0004e4000177")
    frame = gas.dust_frame([5, 13, 22], [765, 252, 29, 15, 6, 6])
    assert frame.hex() == "424d001c0005000d00160005000d001602fd00fc001d000f00060006970003c5"


@pytest.mark.parametrize("true_count", range(65_535, 600_000, 3571))
def test_dense_smoke_never_reads_as_clean_air(true_count):
    counts = [round(true_count * share) % 65536 for share in gas.Pms7003.SIZES]
    (frame,), _ = pms7003.decode(gas.dust_frame([min(true_count // 150, 1000)] * 3, counts))
    assert frame.count_0_3 > 15_000
    assert frame.saturated == (frame.count_0_3 == 65535)


def test_opencr_requests():
    assert dynamixel.crc(b"123456789") == 0xFEE8
    assert dynamixel.encode(200, dynamixel.PING) == HEX("fffffd00c80300013bfa")
    assert opencr.write(opencr.HEARTBEAT, b"\x01") == HEX("fffffd00c806000313000137a7")
    assert opencr.velocity(Command(0.1, -0.5)) == HEX("fffffd00c81d000396000a" + "00" * 19 + "ceffffff648b")
    assert opencr.velocity(Command(0.29, 0))[10] == 29


def test_the_emulated_opencr_answers_as_published_and_stuffing_is_undone():
    board = Rig(make_room()).devices["drive"]
    assert board.exchange(HEX("fffffd00c80300013bfa")) == HEX("fffffd00c8070055000050054cb7")
    assert board.exchange(HEX("fffffd00c806000313000137a7")) == HEX("fffffd00c804005500192d")
    board.origin = -1, 253
    reply = board.exchange(HEX("fffffd00c807000288000800835f"))
    assert reply == HEX("fffffd00c80d005500fffffffffdfd000000c6f7")
    assert struct.unpack("<xii", dynamixel.decode(reply)[0][0].data) == (-1, 253)
    assert board.exchange(HEX("fffffd00c80300013bfb")) == b""


def test_the_emulated_opencr_stops_when_the_heartbeat_stops_changing():
    rig = Rig(make_room())
    for tenth in range(1, 8):
        rig.run_until(tenth / 10, {"drive": opencr.write(opencr.HEARTBEAT, b"\x07") + opencr.velocity(Command(0.1, 0))})
        assert any(rig.body.speeds) == (tenth < 5)


def random_wind(random):
    return WindSonic.line(*random.uniform(-20, 20, 2))


def random_dust(random):
    counts = sorted(random.integers(1, 60_000, 6).tolist(), reverse=True)
    return gas.dust_frame(random.integers(0, 300, 3).tolist(), counts)


def random_reply(random):
    return OpenCR.reply(bytes(random.choice([0xFF, 0xFF, 0xFD, 0, 1, 77], random.integers(30)).tolist()))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("decode", "make"),
    [(windsonic.decode, random_wind), (pms7003.decode, random_dust), (dynamixel.decode, random_reply)],
)
def test_damaged_streams_give_every_whole_frame_and_no_invented_one(decode, make, seed):
    random, stream, sent, whole = np.random.default_rng(seed), b"", [], []
    for _ in range(400):
        frame = bytearray(make(random))
        sent += decode(bytes(frame))[0]
        at, damage = random.integers(len(frame)), random.integers(8)
        if damage == 0:
            del frame[at]
        elif damage == 1:
            frame.insert(at, frame[at])
        elif damage == 2:
            frame[at] ^= 1 << random.integers(8)
        elif damage == 3:
            del frame[at:]
        else:
            whole.append(sent[-1])
        stream += frame
    stream += bytes(300)

    got, rest, at = [], b"", 0
    while at < len(stream):
        size = random.integers(1, 90)
        frames, rest = decode(rest + stream[at : at + size])
        got, at = got + frames, at + size
        assert len(rest) < 300

    def in_order_within(part, everything):
        remaining = iter(everything)
        return all(item in remaining for item in part)

    assert len(sent) == 400
    assert in_order_within(whole, got)
    assert in_order_within(got, sent)


def test_a_stray_large_particle_in_clean_air_is_not_smoke():
    assert pms7003.decode(gas.dust_frame([1, 2, 3], [300, 80, 10, 2, 0, 1]))[0][0][:2] == (300, False)


def test_mwv_fields_may_have_any_width():
    lines = windsonic.decode((ROOT / "tests/reported/mwv_unpadded_speed.txt").read_bytes())[0]
    assert [math.hypot(line.x, line.y) for line in lines] == pytest.approx([10.29, 6.43], abs=0.005)


def test_pm2_5_is_the_atmospheric_one():
    (frame,) = pms7003.decode((ROOT / "tests/reported/pms_cf1_vs_atmospheric.bin").read_bytes())[0]
    assert frame.pm2_5 == 80
