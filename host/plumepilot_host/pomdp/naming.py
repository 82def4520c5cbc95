"""Groups of states that have a name in the problem's own terms, for rules to be about."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from plumepilot_core.pomdp.groups import LISTED, Groups
from plumepilot_host.pomdp.dynamics import Dynamics
from plumepilot_host.pomdp.words import spoken

MOST = 400  # groups, besides the user's own


def _by_word(spellings: list[list[str]]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for state, spelling in enumerate(spellings):
        for word in set(spelling[::2]):  # the separators lie between the words
            groups[f"a state with {word} in its name"].append(state)
    return groups


def _are_flags(words: list[str]) -> bool:
    """Whether the words are rows of 0 and 1, all of one length."""
    lengths = {len(word) for word in words}
    return len(lengths) == 1 and len(words[0]) > 1 and not "".join(words).strip("01")


def _wildcard(words: list[str]) -> str:
    """What stands for any of the words in a pattern."""
    if len(words) == 1:
        return words[0]
    return "?" * len(words[0]) if _are_flags(words) else "*"


def _each_flag(word: str) -> list[str]:
    """From 01 to 0? and ?1."""
    return ["?" * at + digit + "?" * (len(word) - at - 1) for at, digit in enumerate(word)]


def _by_pattern(spellings: list[list[str]]) -> dict[str, list[int]]:
    columns = [sorted(set(column)) for column in zip(*spellings, strict=True)]
    flags = [_are_flags(column) for column in columns]
    blank = [_wildcard(column) for column in columns]
    groups = defaultdict(list)
    for state, spelling in enumerate(spellings):
        for at, word in enumerate(spelling):
            parts = _each_flag(word) if flags[at] else [word]
            for part in parts:
                pattern = "".join([*blank[:at], part, *blank[at + 1 :]])
                groups[pattern].append(state)
    return groups


def _by_spelling(states: tuple[str, ...]) -> dict[str, list[int]]:
    """Names such as s_0_3_0110 spell out a state's parts: each word, and each digit of a word of flags."""
    spellings = [re.split("([_-])", name) for name in states]
    lengths = {len(spelling) for spelling in spellings}
    return _by_word(spellings) if len(lengths) > 1 else _by_pattern(spellings)


def _by_meaning(dynamics: Dynamics) -> Iterator[tuple[str, np.ndarray]]:
    """States that show the same observation, or in which an action does the same."""
    problem = dynamics.problem
    usual = sum(dynamics.sights[1:], dynamics.sights[0]).tocsc() / dynamics.actions
    states_showing = np.diff((usual > 0.5).indptr)
    for observation in np.flatnonzero(states_showing > 1)[:MOST].tolist():
        name = spoken(problem.observations[observation], "observation")
        yield f"where {name} is usually seen", (usual[:, [observation]] > 0.5).nonzero()[0]
    known = dynamics.known_values()
    best = known > known.max(axis=0) - 1e-9 * np.ptp(known)
    for action, rewards in enumerate(dynamics.rewards):
        name = spoken(problem.actions[action], "action")
        median = np.median(rewards)
        yield f"where {name} pays", np.flatnonzero(rewards > median)
        yield f"where {name} costs", np.flatnonzero(rewards < median)
        yield f"where {name} would be best", np.flatnonzero(best[action] & ~best.all(axis=0))


def named_groups(dynamics: Dynamics, own: Groups) -> Groups:
    """A user's `own` come first. Of the others, those are left out whose few states can just be listed."""
    groups = dict(own)
    seen = set(own.values())
    for name, members in (*_by_spelling(dynamics.problem.states).items(), *_by_meaning(dynamics)):
        states = tuple(np.asarray(members).tolist())
        needs_name = LISTED < len(states) < dynamics.states
        is_new = states not in seen and name not in groups
        if needs_name and is_new and len(groups) < MOST + len(own):
            groups[name] = states
            seen.add(states)
    return groups
