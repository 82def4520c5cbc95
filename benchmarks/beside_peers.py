"""`make bench-peers`: each peer and then PlumePilot on the same work, on one core. Their settings: peers/."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plumepilot_host import bench

bench.use_one_core()  # before JAX starts its threads; the peers' processes inherit it

import numpy as np  # noqa: E402
from peers.timing import best_rate  # noqa: E402
from results import table  # noqa: E402
from runtime import decoding_rates  # noqa: E402

from plumepilot_core.rules.table import RuleTable, plain_layout  # noqa: E402
from plumepilot_core.rules.variables import Variable  # noqa: E402
from plumepilot_export.fuzzy_text import to_fll  # noqa: E402

HERE = Path(__file__).parent


def peer(name: str, given: Any = None) -> dict[str, float]:
    command = [HERE.parent / f".peers/{name}/bin/python", HERE / f"peers/run_{name}.py"]
    done = subprocess.run(command, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def fuzzy() -> tuple[dict[str, float], float]:
    random, reading = np.random.default_rng(0), [0.3, 0.6]
    inputs, outputs = (
        tuple(Variable(n, low, high, "", "", "") for n in names) for names, low, high in (("xy", 0, 1), ("abc", -9, 9))
    )
    shapes = {"centres": (2, 10), "widths": (2, 10), "constants": (3, 10), "slopes": (3, 2, 10)}
    params = {name: random.uniform(0.2, 0.9, shape).round(3) for name, shape in shapes.items()} | {
        "weight": np.ones(10)
    }
    rules = RuleTable("peers", plain_layout(inputs, outputs, 10), tuple("abcdefghij"), params)
    given = {name: value.tolist() for name, value in params.items()}
    given |= {"fll": to_fll(rules).decode(), "reading": reading, "outputs": rules.decide(reading)}
    return peer("fuzzy", given), best_rate(lambda: [rules.decide(reading) for _ in range(5000)], 5000)


def rows() -> Iterator[tuple[str, dict[str, float], float]]:
    yield "Puffs moved by a step", peer("pompy"), bench.puff_steps()
    yield "DDPG updates", peer("stable_baselines"), bench.ddpg_updates()
    yield "Lidar robot steps", peer("ir_sim"), bench.lidar_steps()
    yield "Fuzzy decisions, one at a time", *fuzzy()
    theirs, ours = decoding_rates()
    yield "Lidar nodes decoded, 100 at a time", {"rplidar-roboticia": theirs}, ours


if __name__ == "__main__":
    lines = (
        [work, name, f"{rate:,.0f}", f"{ours:,.0f}", f"{ours / rate:,.0f}"]
        for work, rates, ours in rows()
        for name, rate in rates.items()
    )
    table(["Work", "Peer", "Its rate, a second", "Ours", "Ratio"], lines)
