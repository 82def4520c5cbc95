"""Sending a bundle to a robot through the system's ssh, or to a folder."""

import hashlib
import io
import json
import re
import shlex
import subprocess
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from plumepilot_core.errors import InputError
from plumepilot_device.outcome import RobotFault
from plumepilot_export import installer

# The remote shell sees no text of the user's: the installer, the request and the bundle all come on standard input.
RECEIVE = "import sys; exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))"
HOME = "~/plumepilot"


class Target(NamedTuple):
    host: str  # empty for a folder on this machine
    folder: str


def parse_target(text: str, ssh: Sequence[str] = ("ssh",)) -> Target:
    if not text.strip():
        raise InputError("the target is empty; give user@host, or a folder")
    url = re.fullmatch(r"(ssh://[^/]+)(/.*)?", text)
    if url:
        host, folder = url.groups()
        return Target(host, (folder or HOME).replace("/~", "~", 1))
    # At the first colon that is not within the brackets of an IPv6 address.
    host, colon, folder = re.fullmatch(r"((?:[^:\[]|\[[^]]*])*)(:?)(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if Path(text).is_dir() or re.search(r"^[.~]|[/\\]", host) or re.match(r"[A-Za-z]:[\\/]", text):
        return Target("", text)
    if colon or "@" in host or _is_alias(host, ssh):
        return Target(host.replace("[", "").replace("]", ""), folder or HOME)
    if "." in host:
        raise InputError(
            f"{text!r} could be a host or a new folder; write user@{text} or {text}: for one, ./{text} for the other"
        )
    return Target("", text)


def _is_alias(name: str, ssh: Sequence[str]) -> bool:
    """Whether ssh's configuration says anything about this name. Asking connects to nothing."""

    def settings(host: str) -> set[str]:
        lines = subprocess.run([*ssh, "-G", "--", host], capture_output=True, text=True).stdout.lower().splitlines()
        return {
            line
            for line in lines
            if line.startswith(("hostname ", "user ", "port ")) and line != f"hostname {host.lower()}"
        }

    try:
        return not settings(name) <= settings("plumepilot-no-such-alias")
    except FileNotFoundError:
        return False


def pack(files: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def flash(
    target: Target,
    action: str = "flash",
    models: Sequence[str] = (),
    dry_run: bool = False,
    ssh: Sequence[str] = ("ssh",),
    python: str = "python3",
) -> dict[str, Any]:
    """`action` is flash, rollback or list. Gives the state of the target afterwards."""
    request: dict[str, Any] = {"action": action, "root": target.folder, "dry_run": dry_run, "test": bool(target.host)}
    archive = b""
    more = {}
    if action == "flash":
        from plumepilot_core.folders.common import shipped_names
        from plumepilot_export.bundle import MANIFEST, make_bundle

        files = make_bundle(models)
        manifest = json.loads(files[MANIFEST])
        about = {"flashed": time.strftime("%Y-%m-%d %H:%M"), "models": manifest["models"]}
        request |= {"digest": hashlib.sha256(files[MANIFEST]).hexdigest(), "about": about, "shipped": shipped_names()}
        archive = pack(files)
        more = {"models": about["models"], "explorer": manifest["explorer"], "files": len(files), "bytes": len(archive)}
    if target.host:
        result = _over_ssh([*ssh, "-T", "--", target.host], python, request, b"" if dry_run else archive)
    else:
        result = installer.handle(request, archive)
    if "error" in result:
        raise RobotFault(f"{target.host or target.folder}: {result['error']}")
    return result | more


def _over_ssh(ssh: list[str], python: str, request: dict[str, Any], archive: bytes) -> dict[str, Any]:
    source = Path(installer.__file__).read_bytes()
    sent = b"%d\n" % len(source) + source + json.dumps(request).encode() + b"\n" + archive
    program = "~/" + shlex.quote(python[2:]) if python.startswith("~/") else shlex.quote(python)
    try:
        # ssh asks for passwords and host keys on the terminal, and its own errors go there too.
        done = subprocess.run([*ssh, f"{program} -c {shlex.quote(RECEIVE)}"], input=sent, stdout=subprocess.PIPE)
    except FileNotFoundError as error:
        raise RobotFault(f"there is no program {ssh[0]!r} here; install OpenSSH's client") from error
    answers = re.findall(rb"^plumepilot:(.*)$", done.stdout, re.MULTILINE)
    if answers:
        return json.loads(answers[-1])
    if done.returncode == 127:
        raise RobotFault(f"{ssh[-1]} has no {python}; see --python")
    raise RobotFault(f"ssh to {ssh[-1]} ended with status {done.returncode}; --list shows which release is live")
