"""Groups of states. A rule's conditions are about a group's total probability."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.csv_tables import as_text, format_table, read_table
from plumepilot_core.pomdp.reader import MAX_BYTES

Groups = Mapping[str, tuple[int, ...]]  # each one's states, by its name
LISTED = 4  # the most states of a group whose name only lists them


def listing(states: Sequence[str], members: Sequence[int]) -> str:
    """The name of a group that has no other."""
    prefix = "state " if states[0] == "0" else ""
    return prefix + " or ".join(states[n] for n in members)


def members_of(
    words: Sequence[str], states: Mapping[str, int], place: str, groups: Iterable[str] = ()
) -> tuple[int, ...]:
    """The numbers of the states that these words name or number. `groups` are only for a message's suggestion."""
    for word in words:
        if word not in states and not (word.isdecimal() and int(word[:12]) < len(states)):
            raise InputError(f"{place}: {word!r} is no state or group; {suggest(word, [*groups, *states])[:200]}")
    if not words:
        raise InputError(f"{place}: names no state")
    return tuple(sorted({states[word] if word in states else int(word) for word in words}))


def read_groups(path: Path, states: Sequence[str]) -> Groups:
    groups: dict[str, tuple[int, ...]] = {}
    numbers = {name: n for n, name in enumerate(states)}
    for row in read_table(path, ["group", "states"], MAX_BYTES).rows:
        name = row.text("group")
        if not name or name in groups:
            raise InputError(f"{row.place}: each group needs a name of its own, and {name!r} is not")
        if all(word in numbers for word in name.removeprefix("state ").split(" or ")):
            raise InputError(f"{row.place}: {name!r} is how rules name a state, so the group needs another name")
        words = row.text("states").replace(",", " ").replace(";", " ").split()
        groups[name] = members_of(words, numbers, row.place)
    return groups


def format_groups(groups: Groups, states: Sequence[str]) -> str:
    rows = ([as_text(name), " ".join(states[n] for n in members)] for name, members in groups.items())
    return format_table([["group", "states"], *rows])
