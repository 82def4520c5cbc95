"""The UDP link, on virtual time."""

import contextlib
import itertools
import math

import numpy as np
import pytest

from plumepilot_core import InputError
from plumepilot_device.control import motion
from plumepilot_device.link.bridge import LATE
from plumepilot_device.link.channel import read_key
from plumepilot_device.link.packets import seal, unseal
from plumepilot_device.missions.keyboard import run_keyboard
from plumepilot_device.missions.plume import run_plume
from plumepilot_device.missions.replay import replay
from plumepilot_device.outcome import Status
from plumepilot_device.readings import Command
from plumepilot_device.run_log import read_log
from plumepilot_host.emulator.rig import damage
from plumepilot_host.emulator.robot.builds import EMIR, TURTLEBOT3
from plumepilot_host.emulator.virtual_link import KEY, VirtualSocket
from robots import SOURCE, linked

BRIDGE = ("robot", 0)


@pytest.mark.parametrize("seed", range(3))
def test_only_an_untouched_packet_with_the_right_key_and_version_is_read(seed):
    random, message = np.random.default_rng(seed), {"kind": "order", "command": [0.1, -1.5]}
    packet = seal(KEY, message)
    assert unseal(KEY, packet) == message
    changed = [packet[:n] for n in range(len(packet))] + [damage(packet, random, 0.03) for _ in range(500)]
    for bad in {*changed, random.bytes(80), seal(b"other", message), seal(KEY, message, version=2)} - {packet}:
        with pytest.raises(ValueError, match=r"another (key|version)"):
            unseal(KEY, bad)


def test_a_key_is_made_once_is_private_and_survives_windows(tmp_path):
    path = tmp_path / "link.key"
    with pytest.raises(InputError, match="copy it from the robot"):
        read_key(path, make=False)
    key = read_key(path, make=True)
    assert (len(key), path.stat().st_mode & 0o077) == (32, 0)
    path.write_bytes(path.read_text().upper().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_key(path, make=True) == key
    path.write_text("")
    with pytest.raises(InputError, match="no key"):
        read_key(path, make=True)


@pytest.mark.parametrize("build", [TURTLEBOT3, EMIR])
def test_a_mission_over_a_poor_link_finds_the_source(tmp_path, build):
    with linked(tmp_path, build=build, faults=["link-poor"]) as (link, pc):
        outcome, log = run_plume(pc, link.setup(pc))
        link.wait_until(link.now() + 1)
    run = read_log(log.path)
    assert math.dist(outcome.source, SOURCE) < 0.5
    assert [end.message for end, _ in link.ended] == ["The PC has ended its run"]
    assert not any(step.difference for step in replay(run))
    assert bool(run.scans) == (build == EMIR)
    # The delay did not make it overshoot its turns or moves.
    reached = [math.remainder(b["pose"][2] - a["heading"], math.tau) for a, b in itertools.pairwise(run.decisions)]
    assert np.median(np.abs(reached)) < 0.04


def spin(monkeypatch, command=(0, 1)):
    monkeypatch.setattr(motion, "move", lambda *_: (Command(*command) for _ in itertools.count()))


def test_a_lost_link_holds_the_motors_and_then_ends_both_runs(tmp_path, monkeypatch):
    spin(monkeypatch)
    with linked(tmp_path, build=EMIR, faults=["link-lost@4+2", "link-lost@8"]) as (link, pc):
        outcome, _ = run_plume(pc, link.setup(pc))
        link.wait_until(link.now() + 1)
    assert not [time for time in link.moving if 4.25 < time < 6 or time > 8.25]
    assert [time for time in link.moving if 7 < time < 8]
    assert "link went quiet" in outcome.message
    assert "link went quiet" in read_log(link.ended[0][1].path).end["message"]


@pytest.mark.parametrize(("command", "words"), [((9, 0), "fence"), ((math.nan, 0), "asked for")])
def test_the_gate_is_the_robots_own_whatever_the_pc_is_set_to(tmp_path, monkeypatch, command, words):
    spin(monkeypatch, command)
    with linked(tmp_path, pc={"safety": {"max_speed": 2, "fence": 10}}) as (link, pc):
        outcome, _ = run_plume(pc, link.setup(pc))
    assert words in outcome.message
    assert max(abs(s["command"][0]) for s in read_log(link.ended[0][1].path).states) <= 0.2


def test_a_rectangle_beyond_the_robots_own_is_refused(tmp_path):
    with linked(tmp_path, pc={"area": {"x": [0, 9]}}) as (link, pc):
        outcome, _ = run_plume(pc, link.setup(pc))
    assert (outcome.status, link.moving) == (Status.BAD_INPUT, [])
    assert "x 0.25 to 2.79" in outcome.message


class Sender:
    """A PC that speaks the messages itself."""

    def __init__(self, link, run="run"):
        self.link, self.socket, self.run, self.number, self.status = (
            link,
            VirtualSocket(link),
            run,
            0,
            {"boot": "", "stamp": 0},
        )

    def order(self, command=(0, 1), key=KEY, **changes):
        self.number += 1
        order = {
            "kind": "order",
            "run": self.run,
            "start": [2.4, 1.7, 0],
            "area": [1, 2.5, 1, 2],
            "speeds": [0.1, 1],
            "by_hand": False,
            "done": False,
        }
        ticket = {name: self.status[name] for name in ("boot", "stamp")}
        return seal(key, order | ticket | {"number": self.number, "command": command} | changes)

    def send(self, make, seconds):
        """One packet in each cycle. Gives them, and whether the wheels turn at the end."""
        packets = []
        for _ in range(round(seconds / 0.05)):
            packets.append(make())
            self.socket.sendto(packets[-1], BRIDGE)
            self.link.wait_until(self.link.now() + 0.05)
            with contextlib.suppress(BlockingIOError):
                while message := unseal(KEY, self.socket.recvfrom(9000)[0]):
                    self.status = message if message["kind"] == "status" else self.status
        return packets, any(self.link.virtual.rig.body.speeds)


@pytest.mark.parametrize("kind", ["late", "repeated", "older", "damaged", "foreign", "another run", "another boot"])
def test_bad_packets_move_nothing(tmp_path, kind):
    with linked(tmp_path) as (link, _):
        pc, random = Sender(link), np.random.default_rng(0)
        good, moving = pc.send(pc.order, 2)
        assert moving
        pc.send(lambda: pc.order((0, 0)), 0.1)
        stopped_at = link.now()
        makers = {
            "late": lambda: pc.order(stamp=pc.status["stamp"] - LATE),
            "repeated": lambda: good[-1],
            "older": lambda: pc.order(number=3),
            "damaged": lambda: damage(pc.order(), random, 0.2),
            "foreign": lambda: pc.order(key=b"another robot's"),
            "another run": lambda: pc.order(run="second"),
            "another boot": lambda: pc.order(boot="earlier"),
        }
        pc.send(makers[kind], 1)
        assert max(link.moving) <= stopped_at
        assert pc.send(pc.order, 0.5)[1]


def test_a_stop_is_latched_and_neither_it_nor_the_run_can_be_played_again(tmp_path):
    with linked(tmp_path) as (link, _):
        pc, stop = Sender(link), seal(KEY, {"kind": "stop", "name": "once"})
        recording = pc.send(pc.order, 2)[0]
        assert not Sender(link).send(lambda: stop, 0.1)[1]
        assert not pc.send(pc.order, 2)[1]
        assert pc.status["end"][:2] == [Status.STOPPED, "Stopped by `plumepilot stop`"]
        assert not pc.send(iter(recording).__next__, 2)[1]

        second = Sender(link, "second")
        assert second.send(second.order, 2)[1]
        Sender(link).send(lambda: stop, 0.05)
        assert second.send(second.order, 0.5)[1]


def test_a_pc_does_not_go_on_when_the_bridge_has_restarted(tmp_path):
    def restart(virtual):
        if virtual.now() > 3:
            link._bridge._boot = "new"

    with linked(tmp_path) as (link, pc):
        link.virtual.each_cycle = restart
        assert "bridge restarted" in run_plume(pc, link.setup(pc))[0].message


def test_keys_drive_only_while_they_repeat_and_need_no_gas_sensor(tmp_path):
    with linked(tmp_path, faults=["gas-silent"]) as (link, pc):

        def typed():
            now = link.now()
            return (
                b"W"
                if 1 < now < 3
                else b"\x1b[D"
                if 5 < now < 6
                else b"w\x1b[1;2D"
                if 6 < now < 7
                else b"q" * (now > 8)
            )

        outcome, _ = run_keyboard(pc, link.setup(pc, by_hand=True), typed)
    body = link.virtual.rig.body
    assert outcome.status == Status.STOPPED
    assert not [time for time in link.moving if time < 1 or 3.5 < time < 5 or time > 6.25]
    assert (sum(body.rolled) / 2, body.pose[2] - 1) == pytest.approx((0.18, 0.75), rel=0.15)


def test_a_second_pc_is_refused_and_cannot_drive_off_after_a_stop(tmp_path):
    with linked(tmp_path) as (link, _):
        first, second, third = Sender(link), Sender(link, "second"), Sender(link, "third")
        third.send(third.order, 0.05)
        assert first.send(first.order, 2)[1]
        second.send(second.order, 0.1)
        assert "busy" in second.status["end"][1]
        first.send(lambda: seal(KEY, {"kind": "stop", "name": "once"}), 0.1)
        assert not second.send(second.order, 2)[1]
        assert not third.send(third.order, 2)[1]


def test_a_speed_beyond_the_robots_own_is_refused(tmp_path):
    with linked(tmp_path, pc={"mission": {"speed": 0.5}, "safety": {"max_speed": 1}}) as (link, pc):
        assert "above the robot's own limits" in run_plume(pc, link.setup(pc))[0].message
