"""The measurements of the robot's runtime in docs/results.md, printed as its tables. Name parts to run only those.

    python benchmarks/runtime.py [stops] [silence] [faults] [saturation] [link] [real-link] [cycle] [memory]

`stops` and `cycle` are timed on the real clock, so run them on a quiet machine.
"""

import contextlib
import itertools
import math
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import rplidar
from peers.timing import best_rate
from results import table

from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_device.missions.plume import run_plume
from plumepilot_device.protocols.rplidar import decode
from plumepilot_device.run_log import read_log
from plumepilot_host.emulator.devices import rplidar as emulated_lidar
from plumepilot_host.emulator.robot.builds import EMIR, TURTLEBOT3, choose_build
from plumepilot_host.emulator.robot.faults import Fault
from plumepilot_host.emulator.room import draw_room
from plumepilot_host.emulator.serve import Emulator
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.support.processes import in_processes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import hazards
import robots

EVERYTHING = choose_build("emir", ["gyro"])


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def stops() -> None:
    """The longest of five, struck at different points of a cycle."""

    def cell(drive: str, event: str) -> str:
        if drive == "OpenCR" and "guard" in event:
            return "-"
        times = []
        for n in range(5):
            with scratch() as folder:
                times.append(hazards.time_to_stop(folder, hazards.DRIVES[drive], event, 0.3 + n / 100))
        return f"{1000 * max(times):.0f}"

    events = (
        "SIGKILL",
        "SIGSTOP",
        "hung loop",
        "lost link",
        "guard SIGKILL",
        "guard SIGSTOP",
        "SIGKILL to loop and guard",
    )
    table(["Event", *hazards.DRIVES], ([event, *(cell(drive, event) for drive in hazards.DRIVES)] for event in events))


def silence() -> None:
    def row(sensor: str, period: float) -> list[str]:
        with scratch() as folder:
            longest = max(robots.motors_off_after(folder, sensor, at)[0] for at in np.arange(4, 5, 0.023))
        return [sensor, f"{period:.2f}", f"{longest:.2f}", f"{longest / period:.2f}"]

    table(["Sensor", "Period, s", "Motors off, s", "In periods"], (row(n, p) for n, (*_, p) in robots.PERIODS.items()))


def _faulty(seed: int) -> list[str]:
    with scratch() as folder:
        outcome, sins = hazards.random_mission(folder, seed)
    return [f"ended as {outcome.status.name}", *(f"{sin}, seed {seed}" for sin in sins)]


def faults() -> None:
    counts = Counter(itertools.chain(*in_processes(_faulty, [(seed,) for seed in range(1000)])))
    table(["Of 1,000 missions", "Count"], sorted(counts.items()))


def _saturated_metres(decisions: list[dict]) -> float:
    """The longest way from the first to the last of some saturated readings in a row."""
    spells = [list(spell) for full, spell in itertools.groupby(decisions, lambda d: d["level"] >= FULL_SCALE) if full]
    ways = (sum(math.dist(a["pose"][:2], b["pose"][:2]) for a, b in itertools.pairwise(spell)) for spell in spells)
    return max(ways, default=math.nan)


def saturation() -> None:
    """Whether a real plume saturates the sensor for long enough to pass for a fault."""

    def mission(room: object, parts: list[str], stand_off: float) -> tuple[bool, float]:
        with scratch() as folder:
            build = choose_build("turtlebot3", parts)
            outcome, _, run = robots.run_virtual(folder, room, build=build, mission={"stand_off": stand_off})
        return bool(outcome.source and math.dist(outcome.source, room.source) <= 0.5), _saturated_metres(run.decisions)

    def row(scenario: str) -> list[object]:
        rooms = [draw_room(load_scenario(scenario), seed) for seed in range(20)]
        cases = [(room, *robot) for room in rooms for robot in (([], 0.3), ([], 0), (["ads1115"], 0))]
        found, metres = np.array([mission(*case) for case in cases]).T
        full = np.flatnonzero(np.isfinite(metres))
        return [
            f"`{scenario}`",
            f"{len(full)} of {len(cases)}",
            f"{np.nanmax(metres):.1f}",
            int(found[full].sum()),
        ]

    table(["Scenario", "Saturated", "Longest, m", "Of those, found"], map(row, ("room", "haze")))


def link() -> None:
    """On virtual time, in the rooms of `room`."""

    def row(build: str, faults: list[str]) -> list[object]:
        errors, seconds = [], []
        for seed in range(20):
            room = draw_room(load_scenario("room"), seed)
            with scratch() as folder, robots.linked(folder, room, choose_build(build), faults, seed) as (virtual, pc):
                outcome, _ = run_plume(pc, virtual.setup(pc))
                errors.append(math.dist(outcome.source, room.source) if outcome.source else math.inf)
                seconds.append(virtual.now())
        found = np.array(errors) <= 0.5
        return [
            build,
            "poor" if faults else "perfect",
            f"{found.sum()} of 20",
            f"{np.median(np.array(seconds)[found]):.0f}",
        ]

    cases = ("turtlebot3", []), ("turtlebot3", ["link-poor"]), ("emir", ["link-poor"])
    table(["Robot", "Link", "Found", "Median s"], (row(*case) for case in cases))


def real_link() -> None:
    """One whole mission with real processes and sockets, on the real clock."""
    room = draw_room(load_scenario("room"), 0)
    with scratch() as folder, contextlib.ExitStack() as stack:
        emulator = stack.enter_context(contextlib.closing(Emulator(room, folder, 0, True, EMIR, [Fault("link-poor")])))
        hazards.start(stack, "run_bridge.py", emulator.config, stdout=subprocess.DEVNULL)
        pc = hazards.start(stack, "run_plume.py", emulator.pc_config, stdout=subprocess.DEVNULL)
        hazards.serve_until(emulator, lambda: pc.poll() is not None, 1000)
        run = read_log(next(folder.glob("pc-logs/*.jsonl")))
    error = math.dist(run.end["source"], room.source) if run.end["source"] else math.inf
    table(["End", "Error, m", "Seconds"], [[run.end["status"], f"{error:.2f}", run.states[-1]["time"]]])


def launched(watch: Callable[[Emulator, subprocess.Popen], object], *arguments: object, **mission: object) -> dict:
    """A whole run of the launcher. Gives the log's record of timing."""
    with scratch() as folder, contextlib.ExitStack() as stack:
        emulator = stack.enter_context(contextlib.closing(Emulator(arguments[0], folder, 0, *arguments[1:], **mission)))
        robot = hazards.start(stack, "run_plume.py", emulator.config, stdout=subprocess.DEVNULL)
        next(emulator.runs(lambda: robot.poll() is not None or watch(emulator, robot) is True))
        robot.wait()
        return read_log(next(folder.glob("logs/*.jsonl"))).timing


def cycle() -> None:
    """Two minutes on the real clock. A cycle's work includes the emulator's answers on the I2C bus."""

    def row(name: str, build: object, stand_off: float) -> list[object]:
        timing = launched(lambda *_: None, robots.make_room(0), True, build, stand_off=stand_off, time_limit=120)
        return [name, stand_off, *(f"{1000 * timing[part]:.2f}" for part in ("median", "p99", "longest"))]

    cases = ("eMIR, all sensors", EVERYTHING, 0.3), ("TurtleBot3", TURTLEBOT3, 0.3)
    table(["Robot", "Stand-off", "Median, ms", "99th percentile", "Longest"], (row(*case) for case in cases))

    def start_up(build: object) -> float:
        began, times = time.monotonic(), []

        def watch(emulator: Emulator, robot: subprocess.Popen) -> None:
            if emulator.rig.body.time > emulator.rig.body.began and not times:
                times.append(time.monotonic() - began)

        launched(watch, robots.make_room(0), False, build, time_limit=1)
        return times[0]

    rows = ([name, f"{np.median([start_up(build) for _ in range(7)]):.2f}"] for name, build, _ in cases)
    table(["Robot", "Seconds to the end of the first cycle"], rows)


def memory() -> None:
    """The most that run_plume.py has held, in searches that find no source and so go on for longest."""

    def row(name: str, room: object, build: object) -> list[object]:
        sizes = []  # MB, for each emulated ten seconds

        def watch(emulator: Emulator, robot: subprocess.Popen) -> None:
            if emulator.rig.body.time > 10 * len(sizes):
                status = Path(f"/proc/{robot.pid}/status").read_text()
                sizes.extend(int(size) / 1000 for size in re.findall(r"VmHWM:\s*(\d+)", status))

        launched(watch, room, False, build, time_limit=3600, distance_limit=1e5)
        return [name, f"{len(sizes) / 6:.0f}", f"{sizes[len(sizes) // 2]:.1f}", f"{sizes[-1]:.1f}"]

    rows = [
        row("TurtleBot3, in a clean room", robots.make_room(0), TURTLEBOT3),
        row("eMIR with all sensors, in `clutter-none`", draw_room(load_scenario("clutter-none"), 1), EVERYTHING),
    ]
    table(["Robot", "Minutes", "MB at half time", "At the end"], rows)


def decoding_rates() -> tuple[float, float]:
    """Nodes a second, of rplidar-roboticia and of ours, from the same bytes in memory.

    The library gets no port to wait for, and no logging. Ours gets a cycle's 100 nodes at a time.
    """
    count, random = 200_000, np.random.default_rng(0)
    degrees = np.arange(count) * 1.81 % 360
    data = emulated_lidar.nodes(degrees, random.uniform(0.2, 6, count), degrees < np.roll(degrees, 1))

    class Replayed(rplidar.RPLidar):
        def connect(self) -> None:
            self._serial, self.at, self.scanning = self, 0, [True, 5, "normal"]

        def read(self, size: int) -> bytes:
            self.at += size
            return data[self.at - size : self.at]

        def inWaiting(self) -> int:
            return 5

        def start_motor(self) -> None:
            """There is none."""

    def ours(size: int) -> None:
        rest = b""
        for at in range(0, len(data), size):
            rest = decode(rest + data[at : at + size])[1]

    theirs = best_rate(lambda: list(itertools.islice(Replayed("").iter_measures(), count)), count, 3)
    return theirs, best_rate(lambda: ours(500), count)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (stops, silence, faults, saturation, link, real_link, cycle, memory)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"## {name}\n", flush=True)
        PARTS[name]()
