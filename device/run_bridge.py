#!/usr/bin/env python3
"""Relay the robot's sensors and motors over UDP. Run with --help for the options."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / folder) for folder in ("shared", "device", "calibration", "lib")]

from plumepilot_device.release import check_release

check_release()

from plumepilot_device.cli.missions import bridge_main

sys.exit(bridge_main())
