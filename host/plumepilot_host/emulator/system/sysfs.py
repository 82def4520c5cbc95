"""The kernel's PWM files, as plain files that are looked at in each step."""

import contextlib
import shutil
from pathlib import Path

from plumepilot_host.emulator.devices.board import Board
from plumepilot_host.emulator.robot.builds import PWM_PINS

FILES = ("period", "duty_cycle", "enable")


class PwmChip:
    """By default that of a Pi 4 with dtoverlay=pwm-2chan."""

    def __init__(self, path: Path, device: str = "fe20c000.pwm") -> None:
        self.path = path
        for number in range(len(PWM_PINS)):
            shutil.rmtree(path / f"pwm{number}", ignore_errors=True)
        path.mkdir(parents=True, exist_ok=True)
        (path / "npwm").write_text(f"{len(PWM_PINS)}\n")
        (path / "export").write_text("")
        (path / "device").unlink(missing_ok=True)
        (path / "device").symlink_to(f"../../../{device}")

    def serve(self, board: Board) -> None:
        for number, pin in enumerate(PWM_PINS):
            channel = self.path / f"pwm{number}"
            if channel.exists():
                with contextlib.suppress(ValueError):  # a file is empty while it is being written
                    period, duty, enabled = (int((channel / name).read_bytes()) for name in FILES)
                    duty = period - duty if (channel / "polarity").read_bytes().startswith(b"inversed") else duty
                    board.pwm(pin, enabled * duty / max(period, 1), round(1e9 / period) if period else 0)
            elif (self.path / "export").read_text().strip() == str(number):
                draft = self.path / "new"
                draft.mkdir(exist_ok=True)
                for name in FILES:
                    (draft / name).write_text("0\n")
                (draft / "polarity").write_text("normal\n")
                draft.rename(channel)
