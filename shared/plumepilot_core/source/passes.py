"""Saying where the source is, from readings alone.

A source is a place with odor just downwind of it and none just upwind, time after time. The anchor is a mean of the
hits that favours the strongest and the most upwind. A pass is a hit near the anchor followed by a miss upwind of it,
and enough passes make a declaration.
"""

from typing import NamedTuple

from plumepilot_core.maths.arrays import TINY, Array, Namespace, Params, ease
from plumepilot_core.maths.geometry import norm
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.senses import Senses

# A source needs a run of odor that a sensor's stray hits, at about one reading in a hundred, do not add up to.
FEWEST_HITS, HITS_FADE = 4.0, 0.02
LAG_BLUR = 1.2
SETTINGS = (
    Setting("declare_hit", 0.03, 0, 0.4, "", "odor that counts as a hit"),
    Setting("declare_miss", 0.4, 0.01, 0.9, "", "odor below this counts as a miss"),
    Setting("declare_fall", 0.05, 0, 0.5, "of the peak", "a reading that fell by more is the sensor's tail, not a hit"),
    Setting("declare_upwind", 2.8, 0, 6, "per step", "log of the extra weight of a hit that lies farther upwind"),
    Setting("declare_strong", 4, 0, 15, "", "log of the weight of the strongest hit against the faintest"),
    Setting("declare_forget", 0.06, 0, 0.25, "per step", "how fast the anchor's weight fades"),
    Setting("declare_near", 4, 0.5, 7, "steps", "a hit this close to the anchor starts a pass"),
    Setting("declare_beyond", 1.2, -0.5, 2.5, "steps", "a miss this far upwind of the anchor ends a pass"),
    Setting("declare_closer", 1, -1, 3, "steps", "how much less will do when readings are smooth"),
    Setting("declare_beside", 3.5, 0.3, 6, "steps", "unless it is farther than this to one side"),
    Setting("declare_fade", 1.8, 0.3, 4, "steps", "the evidence falls to 1/e when the anchor moves this far"),
    Setting("declare_passes", 3.5, 1.5, 8, "passes", "evidence needed to declare"),
    Setting("declare_faint", 2, 0, 12, "passes", "further evidence needed when the anchor's hits are faint"),
    Setting("declare_swirl", 4, 0, 20, "passes", "further evidence needed when the wind swirls"),
    Setting("declare_ragged", 1, -3, 6, "passes", "further evidence needed when readings are ragged"),
    Setting("declare_clean", 0.4, 0, 1, "passes", "worth of a further miss upwind; these never outweigh the passes"),
    Setting("declare_hold", 0.25, 0, 0.8, "passes", "worth of a smooth hit near the anchor; a wall may bar any pass"),
    Setting("declare_stay", 1.5, 0, 4, "passes", "its further worth in swirling air, which has no clean side"),
    Setting("declare_turning", 20, 0, 50, "", "how much swirling air lessens the weight of lying upwind"),
    Setting("declare_lead", 0.6, -1, 2, "steps", "how far upwind of the anchor the source is taken to be"),
    Setting(
        "declare_lag", -0.6, -2, 2, "steps", "change of that lead when readings show no contrast, as with a slow sensor"
    ),
)


class Evidence(NamedTuple):
    x: Array  # the anchor
    y: Array
    odor: Array  # mean odor of its hits
    weight: Array  # their sum, where 1 is a hit of that odor at the anchor
    scatter: Array  # their mean squared distance from it
    armed: Array  # 1 between the hit and the miss of a pass
    passes: Array
    misses: Array
    stay: Array  # the worth, in passes, of the hits near the anchor
    hits: Array  # a fading count, wherever they were


class Verdict(NamedTuple):
    declared: Array  # 0 or 1; it stays 1, and the place follows any later evidence
    x: Array
    y: Array
    uncertainty: Array


def start(xp: Namespace, senses: Senses) -> tuple[Evidence, Verdict]:
    zero = xp.zeros_like(senses.now.x)
    return Evidence(senses.now.x, senses.now.y, *[zero] * 8), Verdict(*[zero] * 4)


def gather(xp: Namespace, params: Params, old: Evidence, senses: Senses) -> Evidence:
    hit = (senses.odor > params["declare_hit"]) & (senses.rise >= -params["declare_fall"] * senses.peak)
    miss = ~hit & (senses.odor < params["declare_miss"])
    ahead, aside = senses.offset(old.x, old.y)
    distance = norm(xp, ahead, aside)

    # A new peak makes the earlier hits faint in comparison.
    odor = old.odor * senses.dimming
    upwind = params["declare_upwind"] / (1 + params["declare_turning"] * senses.swing)
    merit = xp.clip(upwind * ahead + params["declare_strong"] * (senses.odor - odor), -12, 12)
    weight = xp.where(hit, xp.exp(merit), 0)
    total = old.weight * (1 - params["declare_forget"]) + weight
    pull = weight / (total + TINY)
    kept = xp.exp(-(xp.minimum(pull * distance / params["declare_fade"], 5) ** 2))
    near = hit & ((1 - pull) * distance < params["declare_near"])
    beyond = params["declare_beyond"] - params["declare_closer"] * senses.smooth
    clean = miss & (ahead > beyond) & (xp.abs(aside) < params["declare_beside"])
    return Evidence(
        x=ease(old.x, senses.now.x, pull),
        y=ease(old.y, senses.now.y, pull),
        odor=ease(odor, senses.odor, pull),
        weight=xp.minimum(total * xp.exp(-pull * merit), 1e3),
        scatter=(1 - pull) * (old.scatter + pull * distance**2),
        armed=xp.where(near, 1, xp.where(clean, 0, old.armed)),
        passes=kept * old.passes + clean * old.armed,
        misses=kept * old.misses + clean * (1 - old.armed),
        stay=kept * old.stay
        + near * senses.odor * (params["declare_hold"] * senses.smooth + params["declare_stay"] * senses.swing),
        hits=old.hits * (1 - HITS_FADE) + (senses.odor > 0),
    )


def judge(xp: Namespace, params: Params, old: Verdict, evidence: Evidence, senses: Senses) -> Verdict:
    # However long the air stays clean, it cannot make a source out of one or two stray hits.
    bonus = xp.minimum(params["declare_clean"] * evidence.misses, evidence.passes)
    doubt = params["declare_faint"] * (1 - evidence.odor) + params["declare_swirl"] * senses.swing
    needed = params["declare_passes"] + doubt + params["declare_ragged"] * (1 - senses.smooth)
    proof = evidence.passes + evidence.stay
    sure = (evidence.hits > FEWEST_HITS) & (proof > 1.5) & (proof + bonus >= needed)
    lead = params["declare_lead"] + params["declare_lag"] * senses.smooth
    # A sensor that lags smears the hits along the path. The factor makes the radius hold in nine trials of ten or more.
    uncertainty = xp.sqrt(1 + evidence.scatter) * (1 + LAG_BLUR * senses.smooth)
    new = Verdict(1, evidence.x + lead * senses.up_x, evidence.y + lead * senses.up_y, uncertainty)
    return Verdict(*(xp.where(sure, now, before) for now, before in zip(new, old, strict=True)))
