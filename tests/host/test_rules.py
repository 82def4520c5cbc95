import re
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core.catalogue import load_model
from plumepilot_core.rules import fuzzy
from plumepilot_core.rules.table import runnable
from plumepilot_core.trackers import plume
from plumepilot_host.report import page
from plumepilot_host.report.rule_pages import rules_section
from plumepilot_host.wording import tables as rules

NUMBER = r"-?[\d.]+"


def follow_the_sentences(sentences, inputs):
    """What a reader with a calculator would work out."""
    says, conclusions = [], []
    for sentence in sentences:
        condition, conclusion = sentence.split(" THEN ")
        sets = re.findall(rf"\[(\w+) ({NUMBER}) ± ({NUMBER})", condition)
        distance = sum(((inputs[name] - float(centre)) / float(width)) ** 2 for name, centre, width in sets)
        conclusion, weight = re.fullmatch(rf"(.*) \(weight ({NUMBER})\)", conclusion).groups()
        says.append(float(weight) * np.exp(-distance / 2))
        conclusions.append([])
        for part in conclusion.split(", "):
            terms = re.findall(rf" ([+-]) ({NUMBER}) (\w+)", part)
            value = float(re.search(NUMBER, part)[0]) + sum(float(sign + k) * inputs[name] for sign, k, name in terms)
            conclusions[-1].append(value)
    return np.average(conclusions, axis=0, weights=says)


def test_the_sentences_compute_what_the_model_computes():
    model, random = load_model("plume"), np.random.default_rng(0)
    sentences = [rule.sentence for rule in rules.describe(model.table)]
    assert len(sentences) <= 12
    ranges = np.array([v.high - v.low for v in plume.OUTPUTS])
    for _ in range(200):
        inputs = {v.name: random.uniform(v.low, v.high) for v in plume.INPUTS}
        outputs = fuzzy.tsk(np, runnable(model.params)["rules"], list(inputs.values()))[0]
        assert np.abs((follow_the_sentences(sentences, inputs) - outputs) / ranges).max() < 0.03


@pytest.mark.parametrize(("centre", "words"), [(-1, "absent"), (0.1, "absent"), (0.3, "weak"), (0.95, "strong")])
def test_the_term_is_the_one_nearest_the_centre(centre, words):
    assert rules.clause(plume.INPUTS[0], centre) == f"odor is {words}"


def test_names_from_files_stay_text_on_the_page(tmp_path):
    model = load_model("plume")
    model = replace(model, rule_names=("<script>alert(1)</script> $\\oops$", *model.rule_names[1:]))
    (tmp_path / "rules.html").write_text(page.fill("rules.html", name="<b>", **rules_section(model, {})))
    text = (tmp_path / "rules.html").read_text()
    assert "&lt;script&gt;alert(1)" in text
    assert "<script>" not in text
