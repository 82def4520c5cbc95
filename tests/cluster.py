"""Two Ray nodes, of which one is killed while `plumepilot train` runs on them.

Ray listens on every interface, so this runs as a program in a network of its own that has only loopback.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
COMMAND = [sys.executable, "-m", "plumepilot_host.cli", "train"]


def can_isolate():
    try:
        return subprocess.run([*ALONE, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def train_on_cluster(runs):
    """Each run is the words after `train`, ending in its folder. The second node is killed during the first."""
    with tempfile.TemporaryDirectory() as home:
        # With this file, Ray does not ask the clouds' metadata services where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_TMPDIR": home}
        command = [*ALONE, sys.executable, __file__, json.dumps([list(map(str, words)) for words in runs])]
        done = subprocess.run(
            command, env=os.environ | quiet | {"HOME": home}, capture_output=True, text=True, timeout=240
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def family(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return [pid, *(each for child in children for each in family(int(child)))]


def main(runs):
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH14x", b"lo", 0x41))  # brings loopback up
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    size = {"num_cpus": 1, "object_store_memory": 100_000_000}
    address = ray.init("local", include_dashboard=False, log_to_driver=False, **size).address_info["gcs_address"]
    # `ray start` would look up a route to the internet, to learn its own address.
    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    node = Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **ports, **size), head=False)

    result = {}
    for words in runs:
        training = subprocess.Popen([*COMMAND, *words, "--cluster", address], stdout=subprocess.DEVNULL)
        while not result and training.poll() is None:
            # Once both nodes' one core is taken, the second is in the middle of a job.
            if (Path(words[-1]) / "curve.csv").exists() and not ray.available_resources().get("CPU"):
                for pid in family(node.all_processes["raylet"][0].process.pid):
                    os.kill(pid, signal.SIGKILL)
                result["killed_after"] = len((Path(words[-1]) / "curve.csv").read_text().splitlines()) - 1
            time.sleep(0.02)
        assert training.wait() == 0
    print(json.dumps(result | {"alive": sorted(each["Alive"] for each in ray.nodes())}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
