"""The benchmarks are too slow to run here, but a name that has moved must not go unnoticed in them."""

import subprocess
import sys

from robots import ROOT


def test_every_benchmark_can_be_imported():
    """In another process, since one of them confines its process to a single core."""
    names = sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py"))
    command = [sys.executable, "-c", f"import {', '.join(names)}"]
    done = subprocess.run(command, cwd=ROOT / "benchmarks", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
