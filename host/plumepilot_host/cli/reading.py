"""plumepilot rules."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plumepilot_core.errors import InputError
from plumepilot_host.cli.console import Force, Json, Seed, finish, say, stage, start_jax

app = typer.Typer()


def _leads(model: Any, scenarios: list[str] | None, trials: int, seed: int) -> dict[str, Any]:
    from plumepilot_core.trackers.model import TrackerModel

    if not isinstance(model, TrackerModel) and scenarios:
        raise InputError("--scenario is for plume trackers")
    if not isinstance(model, TrackerModel) or not trials:
        return {}
    start_jax()
    from plumepilot_host.scenarios.plume import load_scenario
    from plumepilot_host.wording.models import leading

    leads = {}
    for each in [load_scenario(name) for name in scenarios or ["wide"]]:
        with stage(f"Counting which rule leads, in {trials} trials of {each.name}", 0):
            leads[each.name] = leading(model, each, trials, seed)
    return leads


@app.command("rules", epilog="Example: plumepilot rules plume --out rules.html")
def show_rules(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder or shipped name.")],
    scenario: Annotated[
        list[str] | None, Option(help="Where to count which of a tracker's rules leads; repeat it. Default: wide.")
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
    loaded, listed, lines = load_any(model), list[dict[str, Any]](), []
    tables = models.in_words(loaded)
    leads = {} if against else _leads(loaded, scenario, trials, seed)
    for worded in tables:
        lines += ["", f"{worded.table.name.upper()}"] * (len(tables) > 1) + [""]
        for r, rule in enumerate(worded.rules):
            shares = {name: float(values[r]) for name, values in leads.items()}
            listed.append({"table": worded.table.name, "name": rule.name, "sentence": rule.sentence, "leads": shares})
            lines.append(f"{r + 1}. {rule.name}" + "".join(f"; leads {v:.0%} in {name}" for name, v in shares.items()))
            lines += [textwrap.fill(part, 100, initial_indent="   ", subsequent_indent="      ") for part in rule.parts]
        lines += [
            "",
            *(
                textwrap.fill(f"{name + ':':10} {means}", 100, subsequent_indent=" " * 11)
                for name, means in worded.terms.items()
            ),
        ]
    result, text = (
        {"model": model, "rules": len(listed), "sentences": listed},
        [textwrap.fill(tables[0].how_to_read, 100), *lines],
    )
    if against:
        result["changes"] = text = models.changes_in_words(load_any(against), loaded)
    finish(as_json, result, "\n".join(text).rstrip())
    if out:
        from plumepilot_host.report import page, rule_pages

        outputs.write({out: page.fill("rules.html", name=model, **rule_pages.rules_section(loaded, leads))})
    say(f"Wrote {out}" if out else "For plots of the sets, add --out rules.html")
