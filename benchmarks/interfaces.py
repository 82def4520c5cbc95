"""Every command and public function from a cold start, on a small input and a large one. `make results` prints it.

    python benchmarks/interfaces.py

The first call of each has no compiled program to start from; the second has. The large inputs are odd sizes.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from results import table
from runtime import robots, scratch

from plumepilot_host.emulator.devices.gas import dust_frame
from plumepilot_host.emulator.robot.builds import EMIR

ROOT = Path(__file__).parent.parent
WORK = {
    "`--help`": ("--help", None),
    "`eval`, 10 and 100,003 trials of `wide`": ("eval plume --trials 10", "eval plume --trials 100003"),
    "`eval`, 1,000 of `wide`": ("eval plume --trials 1000", None),
    "`eval`, 3 and 31 of `clutter`": (
        "eval plume --scenario clutter --trials 3",
        "eval plume --scenario clutter --trials 31",
    ),
    "`eval explorer`, 3 arenas, and one ten times as large": (
        "eval explorer --trials 3",
        "eval explorer --trials 1 --scenario hall.toml",
    ),
    "`train plume`, 5 generations of 37 and 301": tuple(
        f"train plume --scenario wide --generations 5 --population {n} --out @" for n in (37, 301)
    ),
    "`train explore`, 5 generations of 37 and 301": tuple(
        f"train explore --generations 5 --population {n} --out @" for n in (37, 301)
    ),
    "`train pomdp`, 11 and 333 states, 8 rules": tuple(
        f"train pomdp {file} --rules 8 --out @" for file in (ROOT / "examples/odor.pomdp", "mid.pomdp")
    ),
    "`pomdp info`, 333 and 33,333 states": ("pomdp info mid.pomdp", "pomdp info big.pomdp"),
    "`rules`": ("rules plume", None),
    "`scenario`, `wide` and `clutter`": ("scenario wide --model plume", "scenario clutter --model plume"),
    "`report`, a log of 1 and 10 minutes with a lidar": ("report 60.jsonl", "report 600.jsonl"),
    "`replay`, the same": ("replay 60.jsonl", "replay 600.jsonl"),
    "`map`, the same": ("map 60.jsonl --out @", "map 600.jsonl --out @"),
    "`decode`, 1,000 and 100,000 frames": ("decode pms7003 1000.bin", "decode pms7003 100000.bin"),
    "`export`": ("export plume --out @.onnx", None),
    "`flash`, to a folder": ("flash ./@", None),
    "`load_tracker`, 1 and 10,000 steps": tuple(
        "-c 'from plumepilot_core import *; t = load_tracker(); [t.step(n % 7, (1, 0), (-n, 0, 0)) for n in "
        f"range({n})]'"
        for n in (1, 10_000)
    ),
    "`load_explorer`, the same": tuple(
        '-c \'from plumepilot_core import *; e = load_explorer("explorer-net"); '
        f"[e.step(n, [1] * 360, (0, 0, 0)) for n in range({n})]'"
        for n in (1, 10_000)
    ),
    "`load_policy`, the same": tuple(
        f'-c \'from plumepilot_core import *; p = load_policy("{ROOT}/tests/formats/1/votes"); '
        f"[p.step(n % 2, 0) for n in range({n})]'"
        for n in (1, 10_000)
    ),
}


def seconds(line: str, folder: Path, cache: str) -> str:
    words = shlex.split(line.replace("@", f"out{time.monotonic_ns()}"))
    command, began = [sys.executable, *["-m", "plumepilot_host.cli"] * (words[0] != "-c"), *words], time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": str(folder / cache)}, capture_output=True, text=True
    )
    assert not done.returncode, f"{line}: {done.stderr}"
    return f"{time.monotonic() - began:.2f}"


def prepare(folder: Path) -> None:
    (folder / "hall.toml").write_text("[room]\nsize = [12.6, 6.3]\n[shapes]\ncount = 40")
    for count in (1000, 100_000):
        (folder / f"{count}.bin").write_bytes(dust_frame([1, 2, 3], [900, 80, 7, 0, 0, 0]) * count)
    for name, states in (("mid", 333), ("big", 33_333)):
        seconds(f"pomdp random --states {states} --out {name}.pomdp", folder, "")
    for limit in (60, 600):
        room = replace(robots.make_room(0), walls=(0, 9, 0, 8))  # too large to be searched in that time
        run = robots.run_virtual(folder, room, build=EMIR, mission={"time_limit": limit, "distance_limit": 1000})[2]
        assert "time limit" in json.dumps(run.end)
        run.path.rename(folder / f"{limit}.jsonl")


if __name__ == "__main__":
    with scratch() as folder:
        prepare(folder)
        rows = (
            [name, *(seconds(line, folder, f"cache{n}") if line else "-" for line in (small, small, large))]
            for n, (name, (small, large)) in enumerate(WORK.items())
        )
        table(["Interface", "Small, cold, s", "Again", "Large"], rows)
