"""plumepilot rules."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from plumepilot_core.errors import InputError
from plumepilot_host.cli.console import Force, Json, Seed, finish, say, stage, start_jax

if TYPE_CHECKING:
    import numpy as np

    from plumepilot_core.catalogue import AnyModel
    from plumepilot_host.wording.models import Worded

app = typer.Typer()
WIDTH = 100  # characters to a line


def _leads(model: AnyModel, scenarios: list[str] | None, trials: int, seed: int) -> dict[str, np.ndarray]:
    """For each scenario, the share of the decisions that each rule leads."""
    from plumepilot_core.trackers.model import TrackerModel

    if not isinstance(model, TrackerModel):
        if scenarios:
            raise InputError("--scenario is for plume trackers")
        return {}
    if not trials:
        return {}
    start_jax()
    from plumepilot_host.scenarios.plume import load_scenario
    from plumepilot_host.wording.models import leading

    usual = ["room", "wide"] if model.kind.heeds_belief else ["wide"]
    loaded = [load_scenario(name) for name in scenarios or usual]  # all first, so that a wrong name is refused at once
    leads = {}
    for each in loaded:
        with stage(f"Counting which rule leads, in {trials} trials of {each.name}", 0):
            leads[each.name] = leading(model, each, trials, seed)
    return leads


def _shares(leads: dict[str, np.ndarray], rule: int) -> dict[str, float]:
    return {name: float(values[rule]) for name, values in leads.items()}


def _lines(tables: list[Worded], leads: dict[str, np.ndarray]) -> list[str]:
    """How to read the rules; and then each table's rules and terms."""
    lines = [textwrap.fill(tables[0].how_to_read, WIDTH)]
    for worded in tables:
        if len(tables) > 1:
            lines += ["", worded.table.name.upper()]
        lines.append("")
        for r, rule in enumerate(worded.rules):
            leading = "".join(f"; leads {share:.0%} in {name}" for name, share in _shares(leads, r).items())
            lines.append(f"{r + 1}. {rule.name}{leading}")
            for part in rule.parts:
                lines.append(textwrap.fill(part, WIDTH, initial_indent="   ", subsequent_indent="      "))
        lines.append("")
        for name, means in worded.terms.items():
            lines.append(textwrap.fill(f"{name + ':':11} {means}", WIDTH, subsequent_indent=" " * 12))
    return lines


@app.command("rules", epilog="Example: plumepilot rules plume --out rules.html")
def show_rules(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder or shipped name.")],
    scenario: Annotated[
        list[str] | None,
        Option(help="Where to count which rule leads; repeat it. Default: room and wide."),
    ] = None,
    trials: Annotated[int, Option(min=0, max=100_000, help="0 skips the count.")] = 100,
    seed: Seed = 0,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Show what has changed since this one, instead.")
    ] = None,
    out: Annotated[Path | None, Option(help="Also write an HTML page, with plots of the sets.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Show a model's rules in words."""
    from plumepilot_core.catalogue import load_any
    from plumepilot_core.files.outputs import Outputs
    from plumepilot_host.wording import models

    outputs = Outputs("rules", force)
    if out:
        outputs.claim(out)
    loaded = load_any(model)
    tables = models.in_words(loaded)
    leads = {} if against else _leads(loaded, scenario, trials, seed)
    listed = [
        {"table": worded.table.name, "name": rule.name, "sentence": rule.sentence, "leads": _shares(leads, r)}
        for worded in tables
        for r, rule in enumerate(worded.rules)
    ]
    result: dict[str, Any] = {"model": model, "rules": len(listed), "sentences": listed}
    if against:
        lines = models.changes_in_words(load_any(against), loaded)
        result["changes"] = lines
    else:
        lines = _lines(tables, leads)
    finish(as_json, result, "\n".join(lines).rstrip())
    if out:
        from plumepilot_host.report import rule_pages
        from plumepilot_host.report.look import page

        outputs.write({out: page.fill("rules.html", name=model, **rule_pages.rules_section(loaded, leads))})
    say(f"Wrote {out}" if out else "For plots of the sets, add --out rules.html")
