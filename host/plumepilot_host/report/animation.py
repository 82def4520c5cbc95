"""The demo's animation."""

from plumepilot_device.run_log import Run
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.room import RecordedAir
from plumepilot_host.report import scene


def animation(rig: Rig, run: Run) -> scene.Scene:
    """The robot's own log, over the truth that only the emulator knew."""
    room, believed = rig.body.room, scene.scene_of(run)
    air, (x0, x1, y0, y1) = room.air, room.walls
    assert isinstance(air, RecordedAir)
    smoke = scene.smoke(
        lambda time, xs, ys: scene.puff_picture(air.puffs[air.index(time)], xs, ys), room.walls, believed["path"][-1][0]
    )
    truth = {"walls": scene.lines_of(rig.body.walls), "obstacles": room.obstacles, "source": room.source}
    return believed | smoke | truth | {"box": [x0 - 0.1, x1 + 0.1, y0 - 0.1, y1 + 0.1]}
