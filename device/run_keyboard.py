#!/usr/bin/env python3
"""Drive the robot by hand. Run with --help for the options."""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "shared"))

from plumepilot_device.launch import keyboard_main

sys.exit(keyboard_main())
