#!/usr/bin/env python3
"""Find a gas or smoke source. Run with --help for the options."""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "shared"))

from plumepilot_device.launch import plume_main

sys.exit(plume_main())
