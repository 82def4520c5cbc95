"""The measurements of flashing, calibration and export in docs/results.md. Name parts to run only those.

    python benchmarks/setup_robot.py [flash] [baseline] [calibration] [export]

`flash` needs Debian's openssh-server, and `export` its fuzzylite.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import NormalDist

import numpy as np
from results import table
from runtime import scratch

from plumepilot_calibration.baseline import fit
from plumepilot_core import InputError
from plumepilot_core.catalogue import load_model
from plumepilot_core.folders.common import SHIPPED
from plumepilot_host.emulator.robot.builds import choose_build

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import exports
import workshop
from sshd import running_sshd


def flash() -> None:
    """The whole command. Each flash has a model with one setting changed, and is killed at a random moment."""
    with scratch() as folder, running_sshd(folder) as ssh:
        model, random = shutil.copytree(SHIPPED / "plume", folder / "mine"), np.random.default_rng(0)
        settings, rows = (model / "settings.csv").read_text().splitlines(), []
        for name, target, root in (("ssh", "robot", folder / "home/plumepilot"), ("folder", *[folder / "card"] * 2)):
            command = [sys.executable, "-m", "plumepilot_host.cli", "flash", target, "--model", model]
            command += ["--ssh", ssh, "--python", sys.executable]

            def run(seconds: float | None = None, command: list = command) -> float:
                lines = (
                    f"wind_rate,{random.uniform(0.1, 0.4)},," if "wind_rate" in line else line for line in settings
                )
                (model / "settings.csv").write_text("\n".join(lines))
                began, quiet = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                with subprocess.Popen(command, process_group=0, **quiet) as flashing:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        assert flashing.wait(seconds) == 0 or seconds
                    if flashing.poll() is None:
                        os.killpg(flashing.pid, signal.SIGKILL)
                return time.monotonic() - began

            first, changed, ends = run(), np.median([run() for _ in range(5)]), Counter()
            for _ in range(50):
                before = (root / "current").readlink()
                run(random.uniform(0, 1.1 * changed))
                start = [sys.executable, root / "current/device/run_plume.py", "--help"]
                whole = subprocess.run(start, capture_output=True).returncode == 0
                time.sleep(changed)  # the far end may still be finishing
                ends["broken" if not whole else "old" if (root / "current").readlink() == before else "new"] += 1
            rows.append([name, f"{first:.1f}", f"{changed:.1f}", *(ends[end] for end in ("old", "new", "broken"))])
    table(["Target", "First flash, s", "Changed model, s", "After 50 kills: old", "New", "Broken"], rows)


def baseline() -> None:
    """Gaussian noise, so the share of false hits follows from the baseline."""

    def row(mean: int, noise: float) -> list[object]:
        margins = []
        for seed in range(1000, 1500):
            with contextlib.suppress(InputError):
                found = fit(*workshop.clean_air(seed, mean, noise)).settings["gas.baseline"]
                margins.append((found - mean) / (noise * mean))
        hits = [100 * (1 - NormalDist().cdf(margin)) for margin in margins]
        within = sum(hit <= 1 and margin <= 4 for hit, margin in zip(hits, margins, strict=True))
        return [mean, noise, 500 - len(margins), within, f"{np.mean(hits):.2f}; {max(hits):.2f}", f"{max(margins):.2f}"]

    header = ["Count", "Noise", "Refused, of 500", "Within both limits", "False hits, %: mean; most", "Most deviations"]
    table(header, (row(*case) for case in ((300, 0.1), (1888, 0.04), (10_000, 0.02))))


def calibration() -> None:
    """The wheels and then the wind, of 50 robots each; half with a fan, and half in still air."""

    def row(name: str, build: object) -> list[object]:
        errors = []
        for seed in range(1000, 1050):
            with scratch() as folder:
                errors.append(workshop.errors_left(folder, build, seed, 0.6 * (seed % 2)))
        worst = {key: max(each[key] for each in errors) for key in errors[0]}
        cells = [f"{worst[key] * factor:.1f}" if key in worst else "-" for key, factor in COLUMNS.items()]
        return [name, *cells, sum(each["wrong"] for each in errors)]

    builds = {
        "eMIR": choose_build("emir"),
        "eMIR with no encoders": choose_build("emir", [], ["encoders"]),
        "eMIR with no lidar": choose_build("emir", [], ["lidar"]),
        "TurtleBot3": choose_build("turtlebot3"),
    }
    header = ["Robot", "Wind, degrees", "Radius, %", "Track, %", "Top speed, %", "Lidar, degrees", "Wrong"]
    table(header, (row(*case) for case in builds.items()))


COLUMNS = {"wind": 1, "radius": 100, "track": 100, "speed": 100, "lidar": 1}


def export() -> None:
    cases = [("plume", "onnx", False), ("mcotsk-bor", "onnx", False), ("plume", "fll", False)]
    cases += [("plume", "fis", False), ("plume", "fis", True)]
    with scratch() as folder:
        rows = [[*case, f"{exports.compare(folder, load_model(case[0]), case[1], lift=case[2]):.0e}"] for case in cases]
    table(["Model", "Format", "Weights lifted", "Largest difference"], rows)


PARTS = {part.__name__: part for part in (flash, baseline, calibration, export)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"## {name}\n", flush=True)
        PARTS[name]()
