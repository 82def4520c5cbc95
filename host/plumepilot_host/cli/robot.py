"""plumepilot demo and emulate."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from plumepilot_core.errors import InputError
from plumepilot_host.cli.console import Json, finish, print_table, say, stage, start_jax

app = typer.Typer()


def _need_terminals() -> None:
    if not hasattr(os, "openpty"):
        raise InputError("the emulator needs pseudo-terminals, which Windows lacks; use WSL")


@app.command(epilog="Example: plumepilot demo --out demo --seed 3")
def demo(
    out: Annotated[Path, Option(help="Folder for the model, the run log and the report.")] = Path("demo"),
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Draws the room.")] = 0,
    generations: Annotated[int | None, Option(min=1, max=100_000, help="How long to train.")] = None,
    as_json: Json = False,
) -> None:
    """Train a tracker, let it drive an emulated robot, and report."""
    _need_terminals()
    start_jax()
    from plumepilot_host.demo import run_demo
    from plumepilot_host.report.results import result_table

    result = run_demo(out, seed, stage, generations)
    if not as_json:
        print_table(*result_table(result["evaluation"]))
    finish(
        as_json,
        result,
        f"{result['verdict']}\nModel:  {result['model']}\nLog:    {result['log']}\nReport: {result['report']}",
    )


@app.command(
    epilog="Example: plumepilot emulate --out emulated & python device/run_plume.py --config emulated/robot.toml"
)
def emulate(
    out: Annotated[Path, Option(help="Folder for robot.toml, the ports and each run's truth.json.")],
    robot: Annotated[str, Option(help="Which robot: turtlebot3.")] = "turtlebot3",
    scenario: Annotated[str, Option(help="An indoor scenario: a name or a TOML file.")] = "room",
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Draws the room.")] = 0,
    real_time: Annotated[bool, Option("--real-time", help="Run on the real clock, not as fast as possible.")] = False,
    as_json: Json = False,
) -> None:
    """Start an emulated robot, and serve it until Ctrl-C."""
    _need_terminals()
    if robot != "turtlebot3":
        raise InputError(f"there is no emulated robot {robot!r}; choose turtlebot3")
    start_jax()
    from plumepilot_device.run import catching_signals
    from plumepilot_host.emulator.room import draw_room
    from plumepilot_host.emulator.serve import Emulator
    from plumepilot_host.sim.scenario import load_scenario

    room = draw_room(load_scenario(scenario), seed)
    with catching_signals() as stop_reason, contextlib.closing(Emulator(room, out, seed, real_time)) as emulator:
        source = (
            "There is no source" if room.source is None else "The source is at ({:.2f}, {:.2f}) m".format(*room.source)
        )
        words = (
            f"Ready. {source}, which the robot is not told.\nRun: python device/run_plume.py --config {emulator.config}"
        )
        finish(as_json, {"config": str(emulator.config), "source": room.source}, words)
        for rig in emulator.runs(lambda: bool(stop_reason())):
            near = f", having come within {rig.body.closest:.2f} m of the source" if rig.body.closest < 1e9 else ""
            say(f"A run ended after {rig.body.time:.0f} s{near}. The robot is back at its start.")
