"""One decision of 10 first-order rules, with 2 inputs and 3 outputs. The rules and a reading come on standard input."""

import json
import sys
from contextlib import redirect_stdout

import fuzzylite
import simpful
from timing import best_rate

given = json.load(sys.stdin)
engine, (x, y) = fuzzylite.FllImporter().from_string(given["fll"]), given["reading"]


def by_fuzzylite():
    engine.input_variables[0].value, engine.input_variables[1].value = x, y
    engine.process()
    return [variable.value.item() for variable in engine.output_variables]


with redirect_stdout(sys.stderr):
    system = simpful.FuzzySystem(operators=["AND_PRODUCT"], show_banner=False, verbose=False)
    for d, name in enumerate("xy"):
        pairs = enumerate(zip(given["centres"][d], given["widths"][d], strict=True))
        sets = [simpful.GaussianFuzzySet(centre, width, f"r{r}") for r, (centre, width) in pairs]
        system.add_linguistic_variable(name, simpful.LinguisticVariable(sets, universe_of_discourse=[0, 1]))
    for p, (constants, slopes) in enumerate(zip(given["constants"], given["slopes"], strict=True)):
        for r, (constant, by_x, by_y) in enumerate(zip(constants, *slopes, strict=True)):
            system.set_output_function(f"f{p}r{r}", f"{constant} + {by_x}*x + {by_y}*y")
            system.add_rules([f"IF (x IS r{r}) AND (y IS r{r}) THEN (o{p} IS f{p}r{r})"])


def by_simpful():
    system.set_variable("x", x)
    system.set_variable("y", y)
    outputs = system.Sugeno_inference(["o0", "o1", "o2"])
    return [outputs[f"o{p}"] for p in range(3)]


ways = {"pyfuzzylite": by_fuzzylite, "simpful": by_simpful}
for way in ways.values():
    assert max(abs(a - b) for a, b in zip(way(), given["outputs"], strict=True)) < 1e-3
print(json.dumps({name: best_rate(lambda way=way: [way() for _ in range(100)], 100) for name, way in ways.items()}))
