import re
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core.catalogue import load_belief, load_model
from plumepilot_core.rules import fuzzy
from plumepilot_core.rules.table import runnable
from plumepilot_core.trackers import guided, plume
from plumepilot_host.report.look import page
from plumepilot_host.report.rule_pages import rules_section
from plumepilot_host.wording import tables as rules
from plumepilot_host.wording.models import in_words
from robots import ROOT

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
    model, random = load_model(ROOT / "tests/formats/1/plume"), np.random.default_rng(0)
    sentences = [rule.sentence for rule in rules.describe(model.table)]
    assert len(sentences) <= 12
    ranges = np.array([v.high - v.low for v in plume.OUTPUTS])
    for _ in range(200):
        inputs = {v.name: random.uniform(v.low, v.high) for v in plume.INPUTS}
        outputs = fuzzy.tsk(np, runnable(model.params)["rules"], list(inputs.values()))[0]
        assert np.abs((follow_the_sentences(sentences, inputs) - outputs) / ranges).max() < 0.03


def test_the_default_rules_are_few_and_each_term_means_one_thing():
    (worded,) = in_words(load_model("plume"))
    assert len(worded.rules) <= 10
    for rule in worded.rules:
        assert not re.search(r"\d", " ".join(rule.conditions))
    for each, centres in zip(guided.INPUTS, worded.table.params["centres"], strict=True):
        assert 2 <= len(each.terms) <= 3
        assert set(centres[~np.isnan(centres)]) <= {np.float32(term.centre) for term in each.terms}
    assert "0.3 m" in worded.terms["stand-off"]
    assert f"{load_belief().params['sure']:.1%}" in worded.terms["declaring"]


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
