"""Groups of states that have a name in the problem's own terms, for rules to be about."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from plumepilot_core.pomdp.groups import LISTED, Groups
from plumepilot_host.pomdp.dynamics import Dynamics

MOST = 400


def _by_spelling(states: tuple[str, ...]) -> Iterator[tuple[str, list[int]]]:
    """Names such as s_0_3_0110 spell out a state's parts: each word, and each digit of a word of flags."""
    words = [re.split("([_-])", name) for name in states]
    groups = defaultdict(list)
    if len({len(each) for each in words}) > 1:
        for n, each in enumerate(words):
            for word in set(each[::2]):
                groups[f"a state with {word} in its name"].append(n)
    else:
        columns = [sorted(set(column)) for column in zip(*words, strict=True)]
        flags = [
            len({*map(len, column)}) == 1 and len(column[0]) > 1 and not "".join(column).strip("01")
            for column in columns
        ]
        blank = [
            c[0] if len(c) == 1 else "?" * len(c[0]) if flag else "*" for c, flag in zip(columns, flags, strict=True)
        ]
        for n, each in enumerate(words):
            for at, word in enumerate(each):
                for part in (
                    ["?" * d + digit + "?" * (len(word) - d - 1) for d, digit in enumerate(word)]
                    if flags[at]
                    else [word]
                ):
                    groups["".join([*blank[:at], part, *blank[at + 1 :]])].append(n)
    yield from groups.items()


def _by_meaning(dynamics: Dynamics) -> Iterator[tuple[str, np.ndarray]]:
    problem, known, rewards = dynamics.problem, dynamics.known_values(), dynamics.rewards
    usual = sum(dynamics.sights[1:], dynamics.sights[0]).tocsc() / dynamics.actions
    for n in np.flatnonzero(np.diff((usual > 0.5).indptr) > 1)[:MOST].tolist():
        name = problem.observations[n]
        yield f"where {'observation ' * name.isdecimal()}{name} is usually seen", (usual[:, [n]] > 0.5).nonzero()[0]
    best = known > known.max(axis=0) - 1e-9 * np.ptp(known)
    for n, name in enumerate(problem.actions):
        name = "action " * name.isdecimal() + name
        yield f"where {name} pays", np.flatnonzero(rewards[n] > np.median(rewards[n]))
        yield f"where {name} costs", np.flatnonzero(rewards[n] < np.median(rewards[n]))
        yield f"where {name} would be best", np.flatnonzero(best[n] & ~best.all(axis=0))


def named_groups(dynamics: Dynamics, own: Groups) -> Groups:
    """A user's `own` come first. Of the others, those are left out whose few states can just be listed."""
    groups, seen = dict(own), set(own.values())
    for name, members in (*_by_spelling(dynamics.problem.states), *_by_meaning(dynamics)):
        states = tuple(np.asarray(members).tolist())
        if (
            LISTED < len(states) < dynamics.states
            and states not in seen
            and name not in groups
            and len(groups) < MOST + len(own)
        ):
            groups[name] = states
            seen.add(states)
    return groups
