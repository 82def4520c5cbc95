"""The rows that `eval` and the studio add to a comparison of trackers."""

import numpy as np
import pytest
from typer.testing import CliRunner

from plumepilot_host.cli import app
from plumepilot_host.evaluation import trackers
from plumepilot_host.studio.comparing import _failures, compare
from plumepilot_host.studio.workspace import Workspace


class Asked(Exception):
    """Holds the references, in place of running their trials."""


@pytest.mark.parametrize(
    ("scenario", "rivals", "expected"),
    [
        ("wide", False, ["upwind"]),
        ("clutter", False, ["upwind"]),
        ("wide", True, [*trackers.RIVALS, "upwind"]),
        ("clutter", True, [*trackers.RIVALS, "full-sweep", "upwind"]),
    ],
)
def test_the_studio_and_eval_add_the_same_rows_and_keep_the_odor_blind_one(
    tmp_path, monkeypatch, scenario, rivals, expected
):
    def evaluate(models, scenario, trials, seed, references, *more):
        raise Asked(*references)

    monkeypatch.setattr(trackers, "evaluate", evaluate)
    with pytest.raises(Asked) as by_studio:
        compare(Workspace(tmp_path), "plume", ["plume"], scenario, 2, 0, rivals, lambda done: None)
    by_eval = CliRunner().invoke(app, ["eval", "plume", "--scenario", scenario, *["--rivals"] * rivals])
    assert list(by_studio.value.args) == list(by_eval.exception.args) == expected


@pytest.mark.parametrize(("name", "offered"), [("upwind", [1]), ("full-sweep", [])])
def test_the_studio_offers_only_the_trials_that_it_can_open(name, offered):
    assert _failures(name, np.array([False, True])) == {"model": name, "count": 1, "trials": offered}
