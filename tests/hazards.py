"""Things that go wrong with a robot, for the tests and for benchmarks/runtime.py, which runs more of them."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np

from plumepilot_device.config.load import load_plume_config
from plumepilot_device.control.robot import LocalRobot
from plumepilot_device.control.session import Setup
from plumepilot_device.missions.plume import run_plume
from plumepilot_device.missions.replay import replay
from plumepilot_device.readings import CYCLE, STOP
from plumepilot_device.run_log import read_log
from plumepilot_device.safety.gate import Gate
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import EMIR, PARTS, TURTLEBOT3, choose_build
from plumepilot_host.emulator.robot.faults import FAULTS, Fault
from plumepilot_host.emulator.serve import Emulator
from plumepilot_host.emulator.virtual import VirtualRig
from robots import ROOT, make_room, write_config

DRIVES = {
    "OpenCR": TURTLEBOT3,
    "pigpio": EMIR,
    "kernel": choose_build("emir", library="kernel"),
    "rpi-gpio": choose_build("emir", ["two-pin"], library="rpi-gpio"),
}
# The real launcher, in which a signal can hang the loop while its other threads live on.
HANGS = """import runpy, signal, sys
def hang(*_):
    while True:
        pass
signal.signal(signal.SIGUSR2, hang)
sys.argv = sys.argv[1:]
sys.path.insert(0, sys.argv[0].rpartition("/")[0])
runpy.run_path(sys.argv[0], run_name="__main__")"""


def start(stack, launcher, config, **options):
    """In a process group of its own, which is killed when the stack closes."""
    command = [sys.executable, "-c", HANGS, ROOT / "device" / launcher, "--config", config]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "process_group": 0} | options
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.kill)
    return process


def guard_of(process):
    """The process number of a launcher's guard, which is its shell's child."""
    pid = process.pid
    for _ in range(2):
        pid = int(subprocess.check_output(["pgrep", "-P", str(pid)]).split()[0])
    return pid


def serve_until(emulator, done, seconds=30):
    """Serves a real-time emulator in a way that can be called only once for a run. True if `done` came true."""
    until = time.monotonic() + seconds
    next(emulator.runs(lambda: done() or time.monotonic() > until), None)
    return time.monotonic() <= until


def time_to_stop(folder, build, event, after=0.3):
    """Real seconds from an event in mid-drive until the motors' signals are off for good, with real processes."""
    # No wheel is slower than the floor on a straight, so the signals do not pulse.
    mission = {"speed": 0.1, "max_step": 1.0, "dwell": 0.3, "model": "upwind"}
    with contextlib.ExitStack() as stack:
        emulator = Emulator(make_room(0, start_heading=3.1), folder, real_time=True, build=build, **mission)
        stack.callback(emulator.close)
        body, remote = emulator.rig.body, event in ("lost link", "PC killed")
        robot = start(stack, "run_bridge.py" if remote else "run_plume.py", emulator.config)
        pc = start(stack, "run_plume.py", emulator.pc_config) if remote else None
        times = {}

        def strike():
            if event == "lost link":
                body.troubles.add("link-lost")
                body.faults = [Fault("link-lost")]
            elif event == "PC killed":
                pc.kill()
            elif event.startswith("guard "):
                guard = guard_of(robot)
                times["struck"] = time.monotonic()
                os.kill(guard, getattr(signal, event.split()[1]))
            elif event == "SIGKILL to loop and guard":
                guard = guard_of(robot)
                times["struck"] = time.monotonic()
                robot.kill()
                os.kill(guard, signal.SIGKILL)
            else:
                os.killpg(robot.pid, signal.SIGUSR2 if event == "hung loop" else getattr(signal, event))

        def watch():
            now = time.monotonic()
            if "struck" not in times:
                if min(body.speeds) < 0.07:
                    times["slow"] = now
                elif now - times["slow"] > after:
                    times["struck"] = now
                    strike()
            elif any(body.speeds):
                times.pop("off", None)
            else:
                times.setdefault("off", now)
            return now - times.get("off", now) > 0.4

        serve_until(emulator, watch)
        assert "struck" in times, "the robot never drove"
        return times.get("off", np.inf) - times["struck"]


def random_mission(folder, seed, seconds=30):
    """A random robot with random faults. Gives the outcome, and what was done that must never be."""
    random, sins = np.random.default_rng(seed), set()
    name = random.choice(["turtlebot3", "emir"])
    add, remove = ([part for part in PARTS if random.random() < share] for share in (0.3, 0.1))
    build = choose_build(name, add, remove)
    names = random.choice([name for name in FAULTS if not name.startswith("link")], random.integers(1, 7))
    faults = [Fault(name, random.uniform(0, seconds), random.choice([0.1, 0.5, 2, 8, 60])) for name in names]
    room = make_room(
        start_x=random.uniform(0.3, 2.7), start_y=random.uniform(0.3, 3.4), start_heading=random.uniform(-3, 3)
    )
    safety = {"max_speed": random.uniform(0.08, 0.3), "max_turn_rate": random.uniform(1.5, 3), "patience": 4}
    mission = {"time_limit": seconds, "dwell": 0.5, "speed": safety["max_speed"], "seed": seed}
    config = load_plume_config(write_config(folder, room, build, safety=safety, mission=mission))
    virtual, limits = VirtualRig(Rig(room, seed, build, faults)), config.safety

    class Spy:
        """Between the gate and the drive."""

        def __init__(self, gate: Gate, drive):
            self.gate, self.drive, self.last = gate, drive, STOP

        def command(self, now, command):
            tops, gains = (
                (limits.max_speed, limits.max_turn_rate),
                (limits.max_acceleration, limits.max_turn_acceleration),
            )
            for new, old, top, gain in zip(command, self.last, tops, gains, strict=True):
                if not abs(new) <= min(top, abs(old) * (new * old > 0) + gain * CYCLE) + 1e-9:
                    sins.add("a command outside the limits")
            if any(command) and (self.gate.stop or self.gate.hold):
                sins.add("a command while held or stopped")
            self.last = command
            self.drive.command(now, command)
            if any(0 < duty < 0.3 or duty > 1 for duty in virtual.rig.board.duties.values()):
                sins.add("a duty outside 30-100 %")

    def open_robot():
        robot = LocalRobot(config, virtual)
        robot.gate._drive = Spy(robot.gate, robot.gate._drive)
        return robot

    outcome, log = run_plume(config, Setup(virtual, open_robot))
    # A stop cannot reach an OpenCR whose line is down, and then its own time-out acts.
    virtual.wait_until(virtual.now() + 0.55 * any(name.startswith("drive") for name in virtual.rig.body.troubles))
    run = read_log(log.path)
    checks = {
        "a motor left running": any(virtual.rig.body.speeds),
        "a crash": "an error in the program" in outcome.message,
        "a log without the reason": run.end["message"] != outcome.message,
        "a replay that differs": bool(run.decisions) and any(step.difference for step in replay(run)),
    }
    return outcome, sins | set(virtual.rig.board.abuses) | {sin for sin, done in checks.items() if done}
