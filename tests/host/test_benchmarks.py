"""The benchmarks are too slow to run here, but a name that has moved must not go unnoticed in them."""

import importlib

import pytest

from robots import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py")))
def test_a_benchmark_can_be_imported(monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    assert importlib.import_module(name).__doc__
