"""What run_plume.py does when there is no baseline."""

import sys
from pathlib import Path


def offer_baseline(config: Path) -> bool:
    """True if one was measured, and the person wants to search now."""
    if not sys.stdin or not sys.stdin.isatty():
        return False
    from plumepilot_calibration.calibrate import calibrate
    from plumepilot_calibration.person import Terminal, agrees

    person = Terminal()
    if not agrees(person, "This robot has no gas baseline, and cannot search without. Measure it now, in clean air?"):
        return False
    person.tell(calibrate("baseline", config, person).result.words)
    if not agrees(person, "Start the source, and put the robot at its start. Search now?"):
        raise KeyboardInterrupt
    return True
