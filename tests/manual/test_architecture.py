"""The tree is as docs/architecture.md says. `make lint` checks the imports."""

import itertools
import re
from collections import Counter

import pytest

from robots import ROOT

PACKAGES = {path.name: path for path in ROOT.glob("[a-z]*/plumepilot_*") if path.is_dir()}
MOST_MODULES = 13  # about a dozen


def files_of(walk):
    """The files in the table under this heading. A bare name is beside the file before it."""
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split(f"## {walk}\n")[1].split("\n## ")[0]
    files = []
    for name in re.findall(r"`([\w/]+\.py)`", section):
        package, _, inside = name.partition("/")
        files.append(PACKAGES[package] / inside if inside else files[-1].with_name(name))
    return files


@pytest.mark.parametrize("walk", ["From a byte to a wheel", "From a trainer to the Pi"])
def test_a_walk_names_real_files_and_never_goes_back_to_a_folder(walk):
    files = files_of(walk)
    assert len(files) > 5
    assert [file for file in files if not file.is_file()] == []
    folders = [folder for folder, _ in itertools.groupby(file.parent for file in files)]
    assert len(folders) == len(set(folders))


def test_no_folder_is_a_heap():
    modules = [file for package in PACKAGES.values() for file in package.rglob("[!_]*.py")]
    sizes = Counter(file.parent for file in modules)
    assert len(PACKAGES) == 5
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}
