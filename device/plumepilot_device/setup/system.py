"""What the operating system can do to a serial port, besides refusing to open it."""

import contextlib
import os
import re
from pathlib import Path


def port_problem(path: str, proc: Path = Path("/proc")) -> str:
    """The problem and its cure, if there is one."""
    port = Path(path).resolve()
    if not port.exists():
        return ""
    boot_line = proc / "cmdline"
    consoles = re.findall(r"\bconsole=(\w+)", boot_line.read_text()) if boot_line.exists() else []
    if any(port in (port.with_name(name), port.with_name(name).resolve()) for name in consoles):
        cure = "in `sudo raspi-config`, Interface Options, Serial Port, say No and then Yes, and reboot"
        return f"a login console is on {path}; {cure}"
    if not os.access(port, os.R_OK | os.W_OK):
        try:
            group = port.group()
        except KeyError:
            group = "dialout"
        return f"you may not open {path}; run `sudo usermod -aG {group} $USER`, and log in again"
    users = _users(port, proc)
    if users:
        return f"{path} is in use by {', '.join(users)}; stop that program"
    return ""


def _users(port: Path, proc: Path) -> list[str]:
    """Programs that have it open with no lock steal its bytes, and give no error."""
    users = []
    for process in proc.glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            files = {handle.readlink() for handle in (process / "fd").iterdir() if handle.is_char_device()}
            # Whoever holds the other end of a pseudo-terminal is the device.
            if port in files and all(file.name != "ptmx" for file in files) and process.name != str(os.getpid()):
                users.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return users
