"""An evaluation as a table of text, for the terminal and for pages."""

from typing import Any

from plumepilot_core.trackers import KINDS

NOTES = {name: "odor-blind" for name in KINDS if KINDS[name].odor_blind}
NOTES |= {name: "stand-in" for name in KINDS if KINDS[name].stand_in}


def label(model: str) -> str:
    return f"{model} ({NOTES[model]})" if model in NOTES else model


def _mean(row: dict[str, Any], name: str, digits: int) -> str:
    mean, interval = row[name], row[f"{name}_ci"]
    if mean is None:
        return "-"
    return f"{mean:.{digits}f}" + (f" ± {interval[1] - mean:.{digits}f}" if interval else "")


def result_table(summary: dict[str, Any]) -> tuple[str, list[str], list[list[str]]]:
    """The caption, header and rows."""
    declares = summary["success_by"] == "declaration"
    header = ["Model", "Success %", "Steps", "Overhead", *(["Median s", "Wrong %", "Near %"] if declares else [])]
    missions = "collisions" in summary["results"][0]
    header += ["Nothing found %", "Collisions"] * missions
    rows = []
    for row in summary["results"] + summary["references"]:
        low, high = (100 * end for end in row["success_rate_ci"])
        cells = [label(row["model"]), f"{100 * row['success_rate']:.1f} ({low:.1f}-{high:.1f})"]
        cells += [_mean(row, "mean_steps", 1), _mean(row, "distance_overhead", 2)]
        if declares:
            seconds = "-" if row["median_seconds"] is None else f"{row['median_seconds']:.0f}"
            cells += [seconds, f"{100 * row['false_declaration_rate']:.1f}", f"{100 * row['near_source_rate']:.1f}"]
        if missions:
            cells += [f"{100 * row['nothing_found_rate']:.1f}", str(row["collisions"])]
        rows.append(cells)
    caption = (
        f"{summary['scenario']}: {summary['trials']:,} paired trials, with 95 % intervals. {summary['success_means']}"
    )
    if declares:
        caption += f" Near is within 0.15 m of the source; the stand-off is {summary['stand_off']:g} m."
    named = summary["results"][0]["named_fault_rate"]
    if named >= 0.05:
        caption += f" The first model named a fault in the set-up in {named:.0%} of its trials."
    return caption, header, rows
