#!/usr/bin/env python3
"""Relay the robot's sensors and motors over UDP. Run with --help for the options."""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "shared"))

from plumepilot_device.launch import bridge_main

sys.exit(bridge_main())
