"""A systemd unit for the bridge. The bridge opens no device until a PC with the key begins a run."""

import getpass
import shlex
import sys
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_core.files.outputs import Outputs
from plumepilot_device.config.load import load_config
from plumepilot_device.release import lasting_path

NAME = "plumepilot-bridge.service"
UNIT = """[Unit]
Description=PlumePilot bridge
Wants=network-online.target
After=network-online.target

[Service]
User={user}
ExecStart={command}
Restart=always
RestartSec=5
# The GPIO guard must outlive the bridge, so as to switch the motors off.
KillMode=process

[Install]
WantedBy=multi-user.target
"""


def _quoted(word: object) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"}
    return '"' + str(word).translate(str.maketrans(escapes)) + '"'


def write_unit(config: Path) -> str:
    """Beside the configuration. Says how to switch it on."""
    link = load_config(config).link
    if not link or link.remote:
        raise InputError(f"{config}: the bridge needs a [link] section without 'remote = true'; see docs/link.md")
    words = sys.executable, lasting_path("device/run_bridge.py"), "--config", config.absolute()
    outputs = Outputs("service")
    path = outputs.free_name(config.absolute().with_name(NAME))
    outputs.write({path: UNIT.format(user=getpass.getuser(), command=" ".join(map(_quoted, words)))})
    enable = shlex.join(["sudo", "systemctl", "enable", "--now", str(path)])
    return f"Wrote {path}. To start the bridge now and at every boot:\n  {enable}"
