"""A real sshd on loopback, with keys of its own, for the tests and for benchmarks/setup.py."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH')}:/usr/sbin")


@contextlib.contextmanager
def running_sshd(folder):
    """Gives an ssh command whose configuration knows the server as `robot`. Its home folder is folder/home."""
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "home").mkdir()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh.conf").write_text(
        f"Host robot\n HostName 127.0.0.1\n Port {port}\n User {getpass.getuser()}\n IdentityFile {folder}/user\n"
        f" IdentitiesOnly yes\n IdentityAgent none\n UserKnownHostsFile {folder}/known\n BatchMode yes\n"
    )
    (folder / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        f"StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={folder}/home\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # it runs as root only with this
    with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd.conf", "-E", folder / "sshd.log"]) as server:
        try:
            while not (folder / "sshd.log").exists() or "listening" not in (folder / "sshd.log").read_text():
                assert server.poll() is None, (folder / "sshd.log").read_text()
                time.sleep(0.02)
            yield shlex.join(["ssh", "-F", str(folder / "ssh.conf")])
        finally:
            server.terminate()
