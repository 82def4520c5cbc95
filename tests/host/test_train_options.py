"""Each `train` command hands its options to its plan."""

import pytest
from typer.testing import CliRunner

from plumepilot_host.cli import app
from plumepilot_host.train import plan


class Planned(Exception):
    """Holds what the plan was given, in place of training."""


@pytest.mark.parametrize(
    ("words", "planner", "expected"),
    [
        ("plume --scenario a --scenario b --method ddpg", "plan_training", {"scenarios": ("a", "b"), "method": "ddpg"}),
        ("belief --from mine --rounds 3", "plan_belief", {"start": "mine", "rounds": 3}),
        ("explore --inputs linear --sigma 0.5", "plan_exploring", {"inputs": "linear", "sigma": 0.5}),
        ("asteroids --seed 0", "plan_tables", {"seed": 0}),
        ("table --gym Pole --force", "plan_tables", {"gym": "Pole", "force": True}),
    ],
)
def test_the_plan_gets_what_was_given_and_no_more(tmp_path, monkeypatch, words, planner, expected):
    def planned(*places, **options):
        raise Planned(places, options)

    monkeypatch.setattr(plan, planner, planned)
    result = CliRunner().invoke(app, ["train", *words.split(), "--out", str(tmp_path)])
    places, options = result.exception.args
    given = {name: value for name, value in options.items() if value not in (None, ())}
    assert tmp_path in places
    assert given == {"force": False} | expected
