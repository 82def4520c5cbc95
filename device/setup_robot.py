#!/usr/bin/env python3
"""Write a robot.toml, and check the robot. Run with --help for the options."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / folder) for folder in ("shared", "device", "calibration", "lib")]

from plumepilot_device.release import check_release

check_release()

from plumepilot_device.cli.setup import main

sys.exit(main())
