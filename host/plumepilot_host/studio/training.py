"""Training, as the command itself in a process of its own."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_host.studio.workspace import OWN, Workspace

METHODS = {
    "plume": ("es", "perturb", "ddpg"),
    "explore": ("es", "ga"),
    "asteroids": ("es", "perturb"),
    "pomdp": ("votes", "fdms", "tabular", "network"),
}
PATIENCE = 30.0  # seconds for which a stopped training may take to save
PRINTED = f"{OWN}/training.txt"


class Trainer:
    """One training at a time, as it takes every core."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._about: dict[str, Any] = {}

    def _continued(self, form: dict[str, Any]) -> dict[str, Any]:
        """The checkpoint says what is being trained, whatever the page shows."""
        from plumepilot_host.train import checkpoint

        plan = checkpoint.load(self._space.path(form["out"]))[0]
        task = plan.get("task", "plume")
        scenarios = plan["options"].get("scenarios", ())
        if task not in METHODS or "robot" in plan["about"]["origin"]:
            raise InputError(
                f"{form['out']} needs your own code or robot.toml, so continue it with `plumepilot train --resume`"
            )
        for name in scenarios:  # a checkpoint can name any file
            self._check_scenario(task, name)
        return form | {"task": task, "method": plan["method"], "scenario": next(iter(scenarios), "")}

    def _check_scenario(self, task: str, name: str) -> None:
        """Refuses one that does not load, or that leads outside the folder."""
        if task == "explore":
            self._space.site(name)
        else:
            self._space.scenario(name)

    def _words(self, form: dict[str, Any]) -> list[str]:
        """The command's arguments. Each name passes the workspace first, which refuses those outside it."""
        space = self._space
        task = form["task"]
        method = form["method"]
        scenario = form["scenario"]
        if method not in METHODS.get(task, ()):
            raise InputError(f"{task!r} has no method {method!r}")
        space.path(form["out"])
        words = ["train", task, f"--out={form['out']}"]
        if form["length"] and task != "pomdp":
            words.append(f"--{'episodes' if method == 'ddpg' else 'generations'}={int(form['length'])}")
        if form["resume"]:
            return [*words, "--resume"]
        if task == "pomdp":
            words.append(f"./{space.path(scenario).relative_to(space.root)}")
        elif scenario and task != "asteroids":
            self._check_scenario(task, scenario)
            words.append(f"--scenario={scenario}")
        if form["start"]:
            space.model(form["start"])
            words.append(f"--from={form['start']}")
        return [*words, f"--method={method}"]

    def start(self, form: dict[str, Any]) -> None:
        with self._lock:
            if self._process and self._process.poll() is None:
                raise InputError(f"{self._about['out']} is being trained; stop that first")
            form = self._continued(form) if form["resume"] else form
            words = self._words(form)
            printed = self._space.path(PRINTED)
            printed.parent.mkdir(exist_ok=True)
            with printed.open("wb") as file:
                command = [sys.executable, "-P", "-m", "plumepilot_host.cli", *words]
                self._process = subprocess.Popen(
                    command,
                    cwd=self._space.root,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
            self._about = {name: form[name] for name in ("task", "out", "scenario")}
            self._about["command"] = shlex.join(["plumepilot", *words])

    def stop(self) -> None:
        """As Ctrl-C does, so it saves what it has."""
        if self._process and self._process.poll() is None:
            self._about["stopped"] = True
            self._process.send_signal(signal.SIGINT)
            try:
                self._process.wait(PATIENCE)
            except subprocess.TimeoutExpired, KeyboardInterrupt:
                os.killpg(self._process.pid, signal.SIGKILL)  # its workers too

    def _state(self, code: int | None) -> str:
        if code is None:
            return "running"
        if code == 0:
            return "done"
        return "stopped" if self._about.get("stopped") else "failed"

    def _cause(self, code: int | None) -> str:
        """The signal that ended it, or a failed one's last words."""
        if code and code < 0:
            return f"it was ended by signal {-code}"
        if self._state(code) != "failed":
            return ""
        lines = self._space.path(PRINTED).read_text(errors="replace").splitlines()
        return next((line for line in reversed(lines) if line.strip()), "")

    def status(self) -> dict[str, Any]:
        if not self._process:
            return {"state": "idle"}
        code = self._process.poll()
        curve = self._space.path(self._about["out"]) / "curve.csv"
        return self._about | {
            "state": self._state(code),
            "done": len(curve.read_bytes().splitlines()) - 1 if curve.exists() else 0,
            "cause": self._cause(code),
            "saved": curve.with_name("model.json").exists(),
        }
