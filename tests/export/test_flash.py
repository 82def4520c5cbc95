"""Flashing, to a folder and through a real sshd."""

import contextlib
import errno
import hashlib
import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from plumepilot_core import InputError, self_test
from plumepilot_core.folders.common import SHIPPED
from plumepilot_device.outcome import RobotFault
from plumepilot_device.run_log import read_log
from plumepilot_export import bundle, installer
from plumepilot_export.flash import Target, flash, pack, parse_target
from plumepilot_host.emulator.robot.builds import EMIR
from plumepilot_host.emulator.serve import Emulator
from robots import ROOT, SOURCE, make_room, write_config
from sshd import SSHD, running_sshd

AWKWARD = 'my robot\'s "files" $(touch hacked); é'
OWN = {"robot.toml": "# mine", "robot.calibration.json": "{}", "logs/run.jsonl": "log", "releases/notes.txt": "mine"}


def model(folder, name, rate=0.5):
    shutil.copytree(SHIPPED / "upwind" if name == "blind" else SHIPPED / "plume", folder / name, dirs_exist_ok=True)
    path = folder / name / "settings.csv"
    path.write_text("".join(f"wind_rate,{rate},,\n" if line.startswith("wind_rate") else line for line in path.open()))
    return str(folder / name)


def starts(root, python=sys.executable):
    done = subprocess.run([python, root / "current/device/run_plume.py", "--help"], capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.fixture
def robot(tmp_path):
    """A folder with one release, and the owner's files, which must come through every test untouched."""
    root = tmp_path / AWKWARD
    for name, text in OWN.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    flash(Target("", str(root)))
    yield root
    assert {name: (root / name).read_text() for name in OWN} == OWN


def live(root):
    """The name of the live release, which must be whole."""
    folder = (root / "current").resolve()
    for name, checksum in json.loads((folder / "manifest.json").read_text())["files"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum
    return folder.name


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    if not SSHD:
        pytest.skip("needs Debian's openssh-server")
    folder = tmp_path_factory.mktemp("ssh")
    with running_sshd(folder) as command:
        yield shlex.split(command)


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A Python that has numpy and nothing else: those of the Pi, once `make test-robot` has run."""
    folder = tmp_path_factory.mktemp("python")
    python, site = sys.executable, Path(np.__file__).parent.parent
    if (ROOT / ".venv-robot/installed").exists():
        python, site = ROOT / ".venv-robot/bin/python", next(ROOT.glob(".venv-robot/lib/*/site-packages"))
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    for part in site.glob("numpy*"):
        (next(folder.glob("lib/*/site-packages")) / part.name).symlink_to(part)
    return str(folder / "bin/python")


def test_a_mission_runs_from_a_bundle_flashed_over_ssh(tmp_path, ssh, bare_python):
    root = tmp_path / AWKWARD
    result = flash(parse_target(f"robot:{root}"), models=[model(tmp_path, "mine", 0.2)], ssh=ssh, python=bare_python)
    assert (result["live"], (root / "current/.tested").exists()) == (live(root), True)
    assert not list(Path(ssh[-1]).parent.rglob("hacked"))
    with contextlib.closing(Emulator(make_room(), tmp_path / "emulated", build=EMIR)) as emulator:
        emulator.config.write_text(emulator.config.read_text().replace('model = "plume"', ""))
        with subprocess.Popen(
            [bare_python, root / "current/device/run_plume.py", "--config", emulator.config],
            stdout=subprocess.PIPE,
            text=True,
            cwd=root,
        ) as run:
            next(emulator.runs(lambda: run.poll() is not None))
            assert "The model is mine" in run.stdout.read()
    log = read_log(next(tmp_path.glob("emulated/logs/*.jsonl")))
    assert math.dist(log.end["source"], SOURCE) < 0.5
    assert log.header["machine"]["numpy"] == result["numpy"]
    for launcher in ("device/setup_robot.py", "device/run_bridge.py", "calibration/calibrate.py"):
        assert subprocess.run([bare_python, root / "current" / launcher, "--help"], capture_output=True).returncode == 0


def test_an_alias_goes_to_the_home_folder_and_a_dry_run_changes_nothing(ssh):
    home, target = Path(ssh[-1]).with_name("home"), parse_target("robot", ssh)
    assert flash(target, dry_run=True, ssh=ssh, python=sys.executable)["changed"]
    assert not (home / "plumepilot").exists()
    flash(target, ssh=ssh, python=sys.executable)
    assert [release["live"] for release in flash(target, "list", ssh=ssh, python=sys.executable)["releases"]] == [True]
    assert live(home / "plumepilot").startswith("0001")


def test_a_target_without_python_or_numpy_is_refused(tmp_path, ssh, robot):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "empty"], check=True)
    for python, words in (
        (tmp_path / "empty/bin/python", "apt install python3-numpy"),
        ("/no/python", "has no /no/python"),
    ):
        with pytest.raises(RobotFault, match=words):
            flash(Target("robot", str(robot)), models=["upwind"], ssh=ssh, python=str(python))
    assert live(robot).startswith("0001")


def test_a_model_that_decides_otherwise_on_the_robot_never_goes_live(ssh, robot, monkeypatch):
    def slightly_off(model, record=self_test.record):
        return [(inputs, [value + 1e-3 for value in outputs]) for inputs, outputs in record(model)]

    monkeypatch.setattr(self_test, "record", slightly_off)
    with pytest.raises(RobotFault, match=r"failed its self-test.*unchanged"):
        flash(Target("robot", str(robot)), ssh=ssh, python=sys.executable)
    assert sorted(path.name for path in (robot / "releases").iterdir()) == [".lock", live(robot), "notes.txt"]
    # In a folder, the same test comes at the first start.
    flash(Target("", str(robot)))
    status, said = starts(robot)
    assert (status, "failed its self-test" in said) == (1, True)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("pi@robot.local", ("pi@robot.local", "~/plumepilot")),
        ("pi@robot:my files/a:b", ("pi@robot", "my files/a:b")),
        ("robot:", ("robot", "~/plumepilot")),
        ("pi@[fe80::1]:/opt/x", ("pi@fe80::1", "/opt/x")),
        ("ssh://pi@robot:2222/opt/x", ("ssh://pi@robot:2222", "/opt/x")),
        ("/media/me@home/a:b", ("", "/media/me@home/a:b")),
        ("./robot.local", ("", "./robot.local")),
        ("card", ("", "card")),
    ],
)
def test_targets(text, target):
    assert parse_target(text, ["ssh", "-F", os.devnull]) == target


def test_a_name_that_could_be_a_host_or_a_folder_is_refused():
    with pytest.raises(InputError, match="could be a host or a new folder"):
        parse_target("robot.local", ["ssh", "-F", os.devnull])


def test_the_bundle_has_its_libraries_with_their_licences():
    files = bundle.make_bundle([])
    assert {"lib/serial/serialposix.py", "lib/pigpio.py", "lib/rplidar.py", "lib/smbus2/smbus2.py"} <= files.keys()
    words = {
        "pyserial": b"Chris Liechti",
        "pigpio": b"public domain",
        "rplidar-roboticia": b"MIT",
        "smbus2": b"MIT",
        "plumepilot": b"Apache",
    }
    assert all(text in files[f"licences/{name}.txt"] for name, text in words.items())
    assert not [name for name in files if "plumepilot_host" in name or name.endswith(".pyc")]


def test_rollback_walks_back_through_what_was_live_and_skips_damage(tmp_path, robot):
    target, names = Target("", str(robot)), [live(robot)]
    assert not flash(target)["changed"]
    names += [flash(target, models=[model(tmp_path, "mine", rate)])["live"] for rate in (0.1, 0.2, 0.3)]
    assert flash(target, "rollback", dry_run=True)["would_be"] == names[2] != live(robot)
    (robot / "releases" / names[1] / "lib/pigpio.py").write_text("")
    assert [flash(target, "rollback")["live"] for _ in range(2)] == [names[2], names[0]]
    with pytest.raises(RobotFault, match="no earlier release"):
        flash(target, "rollback")
    assert starts(robot) == (0, "")


def test_a_running_program_keeps_its_release_through_many_flashes(tmp_path, robot):
    first = live(robot)
    with contextlib.closing(Emulator(make_room(0), tmp_path / "emulated", real_time=True)) as emulator:
        command = [sys.executable, robot / "current/device/run_bridge.py", "--config", emulator.config]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as bridge:
            assert b"Listening" in bridge.stdout.readline()
            for n in range(installer.KEPT + 1):
                kept = flash(Target("", str(robot)), models=[model(tmp_path, "mine", 0.1 + n / 50)])["releases"]
            bridge.terminate()
    assert (kept[0]["name"], len(kept)) == (first, installer.KEPT + 1)
    assert len(flash(Target("", str(robot)))["releases"]) == installer.KEPT


def test_a_damaged_release_does_not_start_and_the_same_flash_mends_it(robot):
    (robot / "current/device/plumepilot_device/safety/gate.py").write_text("broken (")
    status, said = starts(robot)
    assert (status, "gate.py has changed; flash again" in said) == (1, True)
    assert flash(Target("", str(robot)))["changed"]
    assert starts(robot) == (0, "")


@pytest.fixture(scope="module")
def upload():
    files = bundle.make_bundle(["upwind"])
    request = {"action": "flash", "dry_run": False, "test": False, "about": {"flashed": "", "models": []}}
    return files, request | {"digest": hashlib.sha256(files["manifest.json"]).hexdigest()}


def test_a_damaged_or_cut_upload_is_refused(robot, upload):
    (files, request), before, random = upload, live(robot), np.random.default_rng(0)
    whole = pack(files)
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in random.integers(len(whole), size=8)]
    for archive in (whole[:5000], b"", pack(files | {"lib/rplidar.py": b""}), pack(files | {"manifest.json": b"{}"})):
        assert "damaged" in installer.handle(request | {"root": str(robot)}, archive)["error"]
        assert live(robot) == before
    for archive in flipped:  # some bytes of an archive do not matter
        assert ("error" in installer.handle(request | {"root": str(robot)}, archive)) == (live(robot) == before)


def interrupted(robot, upload, at, act):
    """Flashes in a child that does `act` at its nth call of the file system. Gives the number of calls, if it ends."""
    (files, request), (reader, writer) = upload, os.pipe()
    if not (pid := os.fork()):
        calls = [0]

        def hook(event, arguments):
            if event == "open" or event.startswith(("os.", "shutil.")):
                calls[0] += 1
                if calls[0] == at:
                    act()

        try:
            archive = pack(files)
            sys.addaudithook(hook)
            installer.handle(request | {"root": str(robot)}, archive)
            os.write(writer, str(calls[0]).encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(pid, 0)
    with os.fdopen(reader) as answer:
        return int(answer.read() or 0)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("act", [kill, disk_full])
def test_a_flash_that_is_cut_short_at_any_call_leaves_the_old_release_or_the_new(robot, upload, act):
    files = {f"device/{n}.py": b"pass" for n in range(3)}  # few files, so that every call can be tried
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    files["manifest.json"] = json.dumps({"files": checksums}).encode()
    small = files, upload[1] | {"digest": hashlib.sha256(files["manifest.json"]).hexdigest()}
    old, seen = live(robot), set()
    calls = interrupted(robot, small, 0, act)
    for at in range(1, calls + 1):
        if live(robot) != old:
            flash(Target("", str(robot)), "rollback")
        for leftover in {*robot.glob("releases/[0-9]*")} - {robot / "releases" / old}:
            shutil.rmtree(leftover)
        interrupted(robot, small, at, act)
        seen.add(live(robot)[-8:])
    assert calls > 30
    assert seen == {old[-8:], small[1]["digest"][:8]}
    assert flash(Target("", str(robot)), models=["upwind"])["changed"]
    assert starts(robot) == (0, "")


def test_a_file_system_with_no_links_and_a_folder_in_the_way_are_refused(tmp_path, monkeypatch):
    (tmp_path / "used/current").mkdir(parents=True)
    with pytest.raises(RobotFault, match="no release of ours"):
        flash(Target("", str(tmp_path / "used")))

    def fat(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", fat)
    with pytest.raises(RobotFault, match="no symbolic links"):
        flash(Target("", str(tmp_path / "boot")))
    assert not list(tmp_path.glob("boot/**/*.py"))


def test_a_model_that_the_robot_is_set_to_use_is_not_flashed_away(tmp_path):
    target = Target("", str(tmp_path / "pi"))
    flash(target, models=[model(tmp_path, "mine")])
    (tmp_path / "pi/robot.toml").write_text('[mission]\nmodel = "mine"  # tuned\n[explore]\nmodel = "explorer"')
    with pytest.raises((InputError, RobotFault), match="names the model 'mine'"):
        flash(target)


def test_a_flashed_explorer_is_the_default_and_nothing_is_kept_inside_a_release(tmp_path):
    net, root = shutil.copytree(SHIPPED / "explorer-net", tmp_path / "my-net"), tmp_path / "pi"
    result = flash(Target("", str(root)), models=[str(net)])
    assert (result["models"], result["explorer"]) == (["plume", "my-net"], "my-net")
    command = [sys.executable, root / "current/device/run_explore.py", "--config", write_config(root, build=EMIR)]
    assert "The model is my-net" in subprocess.run(command, capture_output=True, text=True).stdout
    command = [sys.executable, "device/setup_robot.py", "init", "--port", "none"]
    assert "inside a release" in subprocess.run(command, capture_output=True, text=True, cwd=root / "current").stderr
