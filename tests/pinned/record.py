"""Records the search that test_stored_formats.py replays. Run it from the repository's root."""

import gzip
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from plumepilot_host.emulator.robot.builds import EMIR
from plumepilot_host.rooms.polygons import rectangle
from robots import ROOT, make_room, run_virtual

with tempfile.TemporaryDirectory() as folder:
    room = replace(make_room(), obstacles=(rectangle(1.6, 1.9, 1.7, 2.3),))
    *_, run = run_virtual(Path(folder), room, build=EMIR, mission={"speed": 0.18})
    lines = [line for line in run.path.read_text().splitlines(True) if json.loads(line)["kind"] != "state"]
    text = "".join(lines).replace(folder, "robot").replace(f"{ROOT}/", "")
Path(__file__).with_name("lidar-stand-off.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
