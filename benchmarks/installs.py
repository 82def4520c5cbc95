"""Installs as users do, outside the checkout, and runs `demo`, `flash` and `studio`. It needs git and uv.

    python benchmarks/installs.py python3.14 python3.15

With two Pythons, each installer and each source meets both. What is installed is the last commit.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WAYS = (("pip", "wheel", 0), ("uv", "git", 0), ("uv", "wheel", -1), ("pip", "git", -1))


def run(*words: object, status: int = 0) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == status, done.stderr[-2000:]
    return done.stderr if status else done.stdout


def works(command: Path) -> str:
    demo = json.loads(run(command, "demo", "--json"))
    assert demo["found"], demo
    assert Path(demo["report"]).stat().st_size > 100_000
    run(command, "flash", "./card", "--model", "demo/model")
    assert "Ctrl-C" in run(command.with_name("python"), "-I", "card/current/device/run_plume.py", "--help")
    with subprocess.Popen([command, "studio", "--port", "0", "--json"], stdout=subprocess.PIPE) as studio:
        try:
            url, local = (
                json.loads(studio.stdout.readline())["url"],
                urllib.request.build_opener(urllib.request.ProxyHandler({})),
            )
            assert all(local.open(url + name).read() for name in ("", "main.js", "player.js"))
        finally:
            studio.terminate()
    assert "pip install 'plumepilot[asteroids]'" in run(command, "eval", "asteroids", status=2)
    return "work"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("git", "clone", ROOT, folder / "clone")
        run("uv", "build", "--wheel", "--python", sys.executable, "--out-dir", folder, folder / "clone")
        sources = {"wheel": next(folder.glob("*.whl")), "git": f"git+{(folder / 'clone').as_uri()}"}
        print("| Python | Installer | From | `demo`, `flash`, `studio` |\n| --- | --- | --- | --- |")
        for installer, source, which in WAYS:
            os.chdir(place := Path(tempfile.mkdtemp(dir=folder)))
            run(sys.argv[1:][which], "-m", "venv", "env")
            python = place / "env/bin/python"
            install = (
                ["uv", "pip", "install", "--python", python] if installer == "uv" else [python, "-m", "pip", "install"]
            )
            run(*install, sources[source])
            version = run(python, "--version").split()[1]
            print(f"| {version} | {installer} | {source} | {works(python.with_name('plumepilot'))} |", flush=True)
