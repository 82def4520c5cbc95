"""The main job from end to end: train, evaluate, drive the emulated robot, and report."""

import contextlib
import math
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_core.catalogue import load_model
from plumepilot_core.files.outputs import Outputs, unused_name
from plumepilot_device.outcome import RobotFault, Status
from plumepilot_device.release import beside_package
from plumepilot_device.run_log import Run, read_log
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot.builds import EMIR
from plumepilot_host.emulator.room import draw_room
from plumepilot_host.emulator.serve import COMMAND, Emulator, files_in
from plumepilot_host.evaluation.trackers import as_json, evaluate
from plumepilot_host.report import models
from plumepilot_host.report.animation import animation
from plumepilot_host.report.look import page
from plumepilot_host.report.results import result_table
from plumepilot_host.report.rule_pages import rules_section
from plumepilot_host.report.runs import gas_section
from plumepilot_host.scenarios.plume import Scenario, load_scenario
from plumepilot_host.support.folder_lock import holding
from plumepilot_host.train.plan import plan_training

TRIALS = 20
Stage = Callable[[str, int], contextlib.AbstractContextManager[Callable[..., None]]]  # shows a stage and its progress


class Drive(NamedTuple):
    rig: Rig
    run: Run
    log: Path

    @property
    def declared(self) -> tuple[float, float] | None:
        return self.run.end["source"] if self.run.end else None

    @property
    def error(self) -> float | None:
        source = self.rig.body.room.source
        return math.dist(self.declared, source) if self.declared and source else None


def drive_emulated(model: str, scenario: Scenario, seed: int, out: Path, **options: Any) -> Drive:
    """Run the real launcher, as its own process, against the emulator."""
    with contextlib.closing(Emulator(draw_room(scenario, seed), out, seed, model=model, **options)) as emulator:
        command = [
            sys.executable,
            str(beside_package("device/run_plume.py")),
            "--config",
            str(emulator.config),
            "--quiet",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as robot:
            try:
                rig = next(emulator.runs(stop=lambda: robot.poll() is not None), None)
            except BaseException:
                robot.kill()
                raise
            said = robot.communicate()[0]
    if rig is None or robot.returncode not in (Status.FOUND, Status.NOT_FOUND):
        raise RobotFault(f"run_plume.py ended with status {robot.returncode}:\n{said}")
    log = Path(said.rpartition("Log: ")[2].strip())
    return Drive(rig, read_log(log), log)


def verdict(drive: Drive, tolerance: float) -> tuple[bool, str]:
    if drive.declared is None or drive.error is None:
        return (
            False,
            f"A miss: the robot declared nothing. It came within {drive.rig.body.closest:.2f} m of the source.",
        )
    (x, y), found = drive.declared, drive.error <= tolerance
    what = f"the robot declared the source at ({x:.2f}, {y:.2f}) m, {drive.error:.2f} m from the true place"
    return found, f"Found: {what}." if found else f"A miss: {what}, and the limit is {tolerance} m."


def run_demo(out: Path, seed: int, stage: Stage, generations: int | None = None) -> dict[str, Any]:
    room = load_scenario("clutter")
    # Each demo has a model and a report of its own, since the last one's may have been edited or trained further.
    folder = unused_name(out / "model")
    robot = Outputs(COMMAND).free_name(out / "robot", files_in)
    training = plan_training(folder, generations=generations)
    with holding(folder), stage(f"1/4 Training a fuzzy tracker from scratch, into {folder}", training.total) as advance:
        for done, word in training.progress:
            advance(done, word)
    with stage(f"2/4 Evaluating it in {TRIALS} furnished rooms that it has not seen", TRIALS) as advance:
        summary = as_json(evaluate([str(folder)], room, TRIALS, progress=advance))
    with holding(robot), stage(f"3/4 Driving an emulated eMIR with run_plume.py, in {robot}", 0):
        drive = drive_emulated(str(folder.resolve()), room, seed, robot, build=EMIR)
    found, words = verdict(drive, room.goal.tolerance)
    with stage("4/4 Writing the report", 0):
        gas = gas_section(drive.run)
        report = unused_name(out / f"{folder.name.replace('model', 'report')}.html")
        text = _report(folder, summary, drive, seed=seed, found=found, verdict=words, **gas)
        Outputs("demo").write({report: text})
    files = {"report": report, "model": folder, "log": drive.log}
    result = {
        "found": found,
        "verdict": words,
        "source_words": gas["source_words"] or None,
        "error": drive.error,
        "seconds": drive.run.states[-1]["time"],
        "evaluation": summary,
    }
    return result | {name: str(path.resolve()) for name, path in files.items()}


def _report(folder: Path, summary: dict[str, Any], drive: Drive, **content: Any) -> str:
    model, body = load_model(folder), drive.rig.body
    caption, header, rows = result_table(summary)
    rows[0][0] = "the new model"
    facts = {
        "Emulated time": f"{drive.run.states[-1]['time']:.0f} s",
        "Decisions": len(drive.run.decisions),
        "Start to source": f"{math.dist(body.room.start[:2], body.room.source or (0, 0)):.2f} m",
        "Closest approach": f"{body.closest:.2f} m",
        "Error of the declaration": "-" if drive.error is None else f"{drive.error:.2f} m",
        "Touched anything": "yes" if body.touched_wall else "no",
    }
    return page.fill(
        "demo.html",
        **content,
        **rules_section(model, {}),
        facts=facts,
        animation=animation(drive.rig, drive.run),
        curve=page.picture(models.learning_curve(folder)),
        command=model.training["command"],
        caption=caption,
        header=header,
        rows=rows,
    )
