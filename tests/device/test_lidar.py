"""The RPLIDAR: its decoders, the driver against each trap of its library, and the emulator against that library."""

import contextlib
import math
import threading
from dataclasses import replace

import numpy as np
import pytest
import rplidar

from plumepilot_device.drivers.lidar.rplidar import Rplidar
from plumepilot_device.drivers.sections import LidarSettings
from plumepilot_device.protocols.rplidar import EXPRESS, HEAD, HEALTH, LOCK, NORMAL, TAIL, decode, decode_express
from plumepilot_host.emulator.devices import rplidar as lidar
from plumepilot_host.emulator.rig import Rig, damage
from plumepilot_host.emulator.robot.builds import EMIR, LIDAR_ANGLE, LIDAR_X, choose_build
from plumepilot_host.emulator.robot.faults import parse_fault
from plumepilot_host.emulator.system.terminal import Terminal
from plumepilot_host.emulator.virtual import VirtualRig
from plumepilot_host.rooms.polygons import corners, rectangle, sides
from plumepilot_host.rooms.rays import cast
from plumepilot_host.scenarios.arena import Lidar
from robots import make_room

HEX = bytes.fromhex


def fine_room(*given, **changes):
    """With less noise than a scenario's lidar has, so that a slight error of the driver's shows."""
    return replace(make_room(*given, **changes), lidar=Lidar(noise=0.005, dropped=0.03))


def test_real_nodes_are_clockwise_and_zero_is_no_return():
    beams, rest = decode(HEX("028f630000 3e9b640000"), final=True)
    assert 360 - np.degrees(beams.angle) == pytest.approx([199.11, 201.20], abs=0.01)
    assert (beams.range.tolist(), rest) == ([0, 0], b"")
    assert lidar.nodes(np.array([201.203]), np.zeros(1), np.zeros(1, bool)) == HEX("3e9b640000")


def test_nodes_out_of_order_are_kept():
    degrees = np.array([176, 177, 179.08, 174.97, 181.34, 182])
    assert len(decode(lidar.nodes(degrees, np.ones(6), np.zeros(6, bool)), final=True)[0].angle) == 6


def in_pieces(decoder, stream, random):
    points, rest, at = [], b"", 0
    while at < len(stream):
        size = random.integers(1, random.choice([10, 100, 2000]))
        beams, rest = decoder(rest + stream[at : at + size])
        points += zip(beams.angle.round(6).tolist(), beams.range.tolist(), strict=True)
        at += size
        assert len(rest) < 170
    return points


def sweep(random, count):
    """Rooms of three kinds. Constant ranges and zeros are the hardest, since misread bytes then repeat too."""
    step = random.choice([0.45, 0.99, 1.8])
    axis = np.arange(count) * step % 360
    degrees = (axis + random.choice([0, 2.5]) * random.uniform(-1, 1, count)) % 360
    shapes = [random.uniform(0.15, 12, count), np.full(count, random.uniform(0.2, 6)), 2 + np.sin(np.radians(axis))]
    metres = shapes[random.integers(3)] * (random.random(count) > random.choice([0, 0.3, 0.95]))
    points = zip(np.radians(-np.rint(degrees * 64) / 64 % 360).round(6), np.rint(metres * 4000) / 4000, strict=True)
    return lidar.nodes(degrees, metres, axis < np.roll(axis, 1), random.integers(64)), points


@pytest.mark.parametrize("seed", range(40))
def test_no_point_is_invented_after_a_lost_or_doubled_byte(seed):
    random = np.random.default_rng(seed)
    whole, remaining = sweep(random, 6000)
    stream, places = bytearray(whole), np.sort(random.choice(len(whole), 100, replace=False))
    for at in places[::-1]:
        stream[at : at + 1] = b"" if seed % 4 else stream[at : at + 1] * 2
    points = in_pieces(decode, bytes(stream[random.integers(5) :]), random)
    assert all(point in remaining for point in points)
    assert len(points) > 6000 - 100 * (LOCK + TAIL + HEAD)


def test_a_whole_stream_cut_anywhere_loses_nothing():
    random = np.random.default_rng(0)
    stream, points = sweep(random, 3000)
    assert in_pieces(decode, stream, random)[: 3000 - LOCK] == list(points)[:-LOCK]


@pytest.mark.parametrize("decoder", [decode, decode_express])
def test_noise_gives_no_points(decoder):
    random = np.random.default_rng(0)
    assert in_pieces(decoder, random.bytes(200_000), random) == []


def test_an_express_offset_is_unsigned_and_angles_run_to_the_next_packet():
    eighths = np.array([0, 63, 32] + [0] * 29)
    packets = [lidar.express_packet(start, np.arange(32) / 10, eighths) for start in (352, 24)]
    beams, _ = decode_express(b"".join(packets))
    assert 360 - np.degrees(beams.angle[:4]) == pytest.approx([352, 353 - 63 / 8, 354 - 4, 355])
    assert beams.range.tolist() == pytest.approx(np.arange(32) / 10)
    assert beams.first.nonzero()[0].tolist() == [8]
    # The library reads the emulator's packets, and agrees where the offset's top bit is clear.
    theirs = rplidar.ExpressPacket.from_string(lidar.express_packet(352, np.arange(32) / 10, np.full(32, 21)))
    assert (theirs.start_angle, theirs.distance[7], theirs.angle[7]) == (352, 700, 21 / 8)


@pytest.mark.parametrize("seed", range(5))
def test_damaged_express_streams_give_each_whole_pair_of_packets_and_nothing_else(seed):
    random = np.random.default_rng(seed)
    packets = [lidar.express_packet(n * 29, random.uniform(0, 12, 32), random.integers(0, 64, 32)) for n in range(300)]
    sent = [damage(packet, random, 0.5 / 84) if n % 3 == 0 else packet for n, packet in enumerate(packets)]
    true, got = in_pieces(decode_express, b"".join(packets), random), in_pieces(decode_express, b"".join(sent), random)
    whole = [n for n in range(299) if sent[n : n + 2] == packets[n : n + 2]]
    assert len(true) == 299 * 32
    assert {point for n in whole for point in true[32 * n : 32 * n + 32]} <= set(got) <= set(true)


def test_rays_meet_the_nearest_side_even_at_a_corner():
    walls = sides(map(corners, [rectangle(0, 4, 0, 2), [(2, 0.5), (3, 1), (2, 1.5)]]))
    angles = np.radians([0, 90, 180, 225, 45])
    assert cast(walls, 1 + 1j, angles) == pytest.approx([1, 1, 1, 2**0.5, 2**0.5])
    assert cast(walls, 9 + 9j, np.zeros(1)) == math.inf


def scans(build=EMIR, seconds=3, faults=(), prepare=lambda virtual: None, **settings):
    room = fine_room(start_x=1.0, start_y=0.6, start_heading=0.0)
    virtual = VirtualRig(Rig(room, 0, build, [parse_fault(fault) for fault in faults]))
    prepare(virtual)
    driver = Rplidar(virtual.ports["lidar"], LidarSettings(x=LIDAR_X, angle=LIDAR_ANGLE, **settings))
    got = []
    while virtual.now() < seconds:
        got += driver.poll(virtual.now())
        virtual.wait_until(virtual.now() + 0.05)
    return got, driver, virtual


def off_the_walls(scan):
    x, y = scan.points.real + 1.0, scan.points.imag + 0.6
    return np.abs([x, x - 3.04, y, y - 3.75]).min(axis=0).max()


@pytest.mark.parametrize(("part", "settings"), [("lidar", {}), ("a1", {"model": "a1"}), ("lidar", {"express": True})])
def test_whole_turns_lie_on_the_walls_unmirrored(part, settings):
    got, driver, virtual = scans(choose_build("emir", [part]), **settings)
    assert len(got) >= 12
    assert all(off_the_walls(scan) < 0.08 and len(scan.points) > 170 for scan in got)
    assert virtual.ports["lidar"].dtr is False  # an A1's motor
    driver.close()
    virtual.wait_until(virtual.now())
    assert (virtual.rig.devices["lidar"].mode, virtual.ports["lidar"].dtr) == ("", True)
    assert part == "a1" or virtual.rig.devices["lidar"].spinning_since == math.inf


def test_its_requests_are_the_published_bytes():
    sent = []
    scans(seconds=1, express=True, prepare=lambda virtual: spy_on(virtual.ports["lidar"], sent))[1].close()
    assert b" ".join(sent) == b" ".join(
        map(HEX, ["a525", "a5f0029402c1", "a552", "a58205000000000022", "a5f002000057", "a525"])
    )


def spy_on(port, sent):
    write = port.write
    port.write = lambda data: (sent.append(data), write(data))


def test_a_scan_that_an_earlier_program_left_running_and_stray_bytes_are_got_past():
    def left_running(virtual):
        virtual.ports["lidar"].write(HEX("a5f0029402c1 a520"))
        virtual.wait_until(1.0)
        virtual.each_cycle = lambda v: setattr(
            v.ports["lidar"], "to_robot", b"\xa5\x00" * (v.now() < 1.3) + v.ports["lidar"].to_robot
        )

    assert scans(prepare=left_running)[0][0].time < 2


@pytest.mark.parametrize(
    "fault", ["lidar-silent@0+2", "lidar-silent@1.5+1", "lidar-restart@1.5", "lidar-error@1.5+0.1"]
)
def test_it_starts_again_by_itself(fault):
    got = scans(seconds=7, faults=[fault])[0]
    assert got[-1].time > 6.8
    assert all(off_the_walls(scan) < 0.08 and len(scan.points) > 150 for scan in got)


@pytest.mark.parametrize(
    ("fault", "words"), [("lidar-error", "0x8001"), ("lidar-covered", "uncover"), ("lidar-silent", "baud")]
)
def test_a_lidar_that_gives_no_scan_says_why(fault, words):
    got, driver, _ = scans(faults=[fault])
    assert not got
    assert words in driver.trouble


def test_the_emulator_answers_as_published():
    device = Rig(fine_room(), 0, EMIR).devices["lidar"]
    assert device.exchange(b"") == b""
    assert device.exchange(HEX("a550"))[:11] == HEX("a55a1400000004 281d0107")
    assert [device.exchange(HEX(ask))[:7] for ask in ("a552", "a520", "a58205000000000022")] == [
        HEALTH,
        NORMAL,
        EXPRESS,
    ]
    assert (HEALTH + NORMAL + EXPRESS).hex() == "a55a0300000006" + "a55a0500004081" + "a55a5400004082"


def test_the_unchanged_library_gets_whole_scans_from_the_emulator(tmp_path):
    rig, terminal, done = Rig(fine_room(), 0, EMIR), Terminal(tmp_path / "lidar"), threading.Event()

    def serve():
        while not done.wait(0.005):
            terminal.write(rig.run_until(rig.body.time + 0.01, {"lidar": terminal.read()})["lidar"])

    thread = threading.Thread(target=serve)
    thread.start()
    with contextlib.ExitStack() as stack:
        for step in (lambda: terminal.plug(False), thread.join, done.set):
            stack.callback(step)
        theirs = rplidar.RPLidar(str(terminal.link), timeout=20)
        stack.callback(theirs.disconnect)
        theirs._serial.setDTR = lambda level: None
        assert theirs.get_health() == ("Good", 0)
        turns = theirs.iter_scans(max_buf_meas=False)
        next(turns)
        assert 180 < len(next(turns)) < 200
