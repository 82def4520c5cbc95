"""These run on Python 3.11 too, where they show that nothing which goes to the Pi needs a newer one."""

import ast
import importlib

import pytest

from robots import ROOT

FOLDERS = ("shared", "device", "calibration")
SENT = [ROOT / "export/plumepilot_export/installer.py", *(f for name in FOLDERS for f in (ROOT / name).rglob("*.py"))]


def test_what_goes_to_the_pi_has_the_syntax_of_its_python():
    for path in SENT:
        assert ast.parse(path.read_text(), path, feature_version=(3, 11))


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_module_of_the_robot_can_be_imported(folder):
    modules = sorted((ROOT / folder).glob("plumepilot_*/**/[a-z]*.py"))
    names = [".".join(path.relative_to(ROOT / folder).with_suffix("").parts) for path in modules]
    assert len([importlib.import_module(name) for name in names]) > 5
