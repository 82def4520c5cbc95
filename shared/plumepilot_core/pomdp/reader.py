"""Reading Cassandra's .pomdp format. See docs/pomdp.md for what is accepted beyond its grammar."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import read_bytes
from plumepilot_core.pomdp.entries import ANY, MOST_CELLS, Entries, TooLarge
from plumepilot_core.pomdp.problem import Cells, Problem

MAX_BYTES = 100_000_000
MOST = {"states": 100_000, "actions": 200, "observations": 100_000}
AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
SLACK = 1.001e-5  # by which probabilities may miss a sum of 1
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NAME = re.compile(r"[^\W\d][\w.-]*")


class _Tokens:
    def __init__(self, text: str, name: str) -> None:
        self.name, self.words, self._ends, self.at = name, list[str](), list[int](), 0
        for line in re.split(r"\r\n?|\n", text):
            self.words += line.partition("#")[0].replace(":", " : ").split()
            self._ends.append(len(self.words))

    def line(self, back: int = 0) -> int:
        return bisect_right(self._ends, min(self.at - back, len(self.words) - 1)) + 1

    def error(self, cause: str, back: int = 0) -> InputError:
        return InputError(f"{self.name}, line {self.line(back)}: {cause}")

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def take(self, word: str) -> bool:
        found = self.peek().lower() == word
        self.at += found
        return found

    def at_statement(self) -> bool:
        listing = self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude")
        return not self.peek() or self.peek(1) == ":" or listing

    def rest(self) -> list[str]:
        """The words up to the next statement."""
        first = self.at
        while not self.at_statement():
            self.at += 1
        return self.words[first : self.at]

    def numbers(self, count: int, what: str, chances: bool) -> list[float]:
        values: list[float] = []
        for _ in range(count):
            if not _NUMBER.fullmatch(word := self.peek()) or not abs(value := float(word)) < 1e30:
                short = f"{what} needs {count} number{'s' * (count > 1)}, and has {len(values)}"
                hint = "; write decimals with a point, and no commas" * ("," in word)
                raise self.error(short, 1) if self.at_statement() else self.error(f"{word[:40]!r} is no number{hint}")
            if chances and not 0 <= value <= 1 + SLACK:
                raise self.error(f"a probability must be from 0 to 1, not {word}")
            values.append(value)
            self.at += 1
        return values


class _Reader:
    def __init__(self, tokens: _Tokens) -> None:
        self.tokens, self.names = tokens, dict[str, dict[str, int]]()
        self.discount, self.costs, self.given = math.nan, False, set[str]()
        self.start: np.ndarray | None = None
        self.tables: dict[str, Entries] = {}

    def statement(self) -> None:
        tokens, word = self.tokens, self.tokens.peek()
        if not tokens.at_statement():
            cause = "one number too many" if _NUMBER.fullmatch(word) else "not the start of a line such as 'T:'"
            raise tokens.error(f"{word[:40]!r} is {cause}; a comment starts with #")
        tokens.at += 1
        listing = "" if tokens.take(":") else tokens.peek().lower()
        tokens.at += 2 * bool(listing)
        if word.upper() in AXES:
            return self.entry(word.upper())
        if (word := word.lower()) not in (known := ("discount", "values", *MOST, "start")):
            raise tokens.error(f"unknown keyword {word[:40]!r}; {suggest(word, [*known, *AXES])}", 1)
        if word in self.given or self.tables:
            raise tokens.error(f"{word!r} must come once, and before any T, O or R", 1)
        self.given.add(word)
        if word == "discount":
            self.discount = tokens.numbers(1, "'discount'", chances=False)[0]
            if not 0 <= self.discount <= 1:
                raise tokens.error(f"the discount must be from 0 to 1, not {self.discount:g}", 1)
        elif word == "values":
            if (kind := " ".join(tokens.rest()).lower().removesuffix("s")) not in ("reward", "cost"):
                raise tokens.error("'values' must be reward or cost", 1)
            self.costs = kind == "cost"
        elif word == "start":
            self.start = self.read_start(listing)
        else:
            self.names[word] = self.read_names(word)

    def read_names(self, part: str) -> dict[str, int]:
        words = self.tokens.rest()
        counted = len(words) == 1 and bool(re.fullmatch("[0-9]{1,12}", words[0]))
        if not 1 <= (count := int(words[0]) if counted else len(words)) <= MOST[part]:
            raise self.tokens.error(f"there must be 1 to {MOST[part]:,} {part}, not {count:,}", 1)
        names: dict[str, int] = {}
        for n, name in enumerate(map(str, range(count)) if counted else words):
            if name in names or not (counted or _NAME.fullmatch(name)):
                cause = (
                    "is listed twice"
                    if name in names
                    else "is no name, which is a letter, then letters, digits, - or _"
                )
                raise self.tokens.error(f"{name[:40]!r} in {part!r} {cause}", count - n)
            names[name] = n
        return names

    def index(self, part: str) -> int:
        names, word = self.need(part), self.tokens.peek()
        self.tokens.at += 1
        if word in names or word == "*":
            return names.get(word, ANY)
        if re.fullmatch("[0-9]{1,12}", word) and int(word) < len(names):
            return int(word)
        hint = f"they are numbered from 0 to {len(names) - 1}"
        hint = hint if "0" in names or not _NAME.fullmatch(word) else suggest(word, names)[:200]
        raise self.tokens.error(f"{word[:40]!r} is none of the {part}; {hint}", 1)

    def need(self, part: str) -> dict[str, int]:
        if part not in self.names:
            raise self.tokens.error(f"'{part}:' must come before this")
        return self.names[part]

    def read_start(self, listing: str) -> np.ndarray:
        tokens, count = self.tokens, len(self.need("states"))
        first, words = tokens.at, tokens.rest()
        tokens.at = first
        if not listing and tokens.take("uniform"):
            return np.full(count, 1 / count)
        one_index = len(words) == 1 and words[0].isdigit() and int(words[0][:12]) < count
        if words and not (listing or one_index) and _NUMBER.fullmatch(words[0]):
            start = np.array(tokens.numbers(count, "'start'", chances=True))
            if abs(start.sum() - 1) > SLACK:
                raise tokens.error(f"the probabilities of 'start' sum to {start.sum():.6g}, not 1", count)
            return start / start.sum()
        listed = np.zeros(count, bool)
        for _ in words:
            listed[slice(None) if (n := self.index("states")) == ANY else n] = True
        if not (listed := listed ^ (listing == "exclude")).any():
            raise tokens.error("'start' leaves no state to start in", 1)
        return listed / listed.sum()

    def axes(self, letter: str) -> Sequence[str]:
        # A file with no observations is a plain MDP, whose rewards have no such index.
        return AXES[letter][: 3 if letter == "R" and "observations" not in self.names else 4]

    def table(self, letter: str) -> Entries:
        if letter not in self.tables:
            self.tables[letter] = Entries([len(self.need(part)) for part in self.axes(letter)])
        return self.tables[letter]

    def first_belief(self) -> np.ndarray:
        count = len(self.need("states"))
        return np.full(count, 1 / count) if self.start is None else self.start

    def entry(self, letter: str) -> None:
        tokens, line, axes = self.tokens, self.tokens.line(1), self.axes(letter)
        table, head = self.table(letter), [self.index(axes[0])]
        while tokens.take(":"):
            if len(head) == len(axes):
                raise tokens.error(f"{letter} has at most {len(axes)} indices here", 1)
            head.append(self.index(axes[len(head)]))
        tail = table.shape[len(head) :]
        if not tail:
            table.add(head, tokens.numbers(1, f"this {letter}", letter != "R")[0], line)
        elif len(tail) > 2:
            raise tokens.error("R needs at least an action and a state, as in 'R: 0 : * : * : * -1'", 1)
        elif letter != "R" and tokens.take("uniform"):
            table.add([*head, *[ANY] * len(tail)], 1 / tail[-1], line)
        elif letter == "T" and len(tail) == 2 and tokens.take("identity"):
            table.add_block(head, [np.arange(tail[0])] * 2, np.ones(tail[0]), line)
        elif letter == "T" and len(tail) == 1 and tokens.take("reset"):
            start = self.first_belief()
            table.add_block(head, np.nonzero(start), start[start > 0], line)
        else:
            # Row by row, so that a message can name a row's own line.
            for row in np.ndindex(tail[:-1]):
                line, what = tokens.line(), f"each of the {tail[0]} rows of this {letter}" if row else f"this {letter}"
                values = np.array(tokens.numbers(tail[-1], what, letter != "R"))
                table.add_block([*head, *row], np.nonzero(values), values[values != 0], line)

    def chances(self, letter: str) -> tuple[Cells, ...]:
        table, (actions, states) = self.table(letter), (list(self.need(part)) for part in ("actions", "states"))
        action, row, column = table.filled()
        (values, lines), flat = table.at([action, row, column]), action * len(states) + row
        sums = np.bincount(flat, values, len(actions) * len(states))
        for wrong in np.flatnonzero(np.abs(sums - 1) > SLACK)[:1]:
            line, (a, s) = lines[flat == wrong].max(initial=0), divmod(wrong, len(states))
            place = f"{self.tokens.name}, line {line or self.tokens.line()}"
            raise InputError(
                f"{place}: the row '{letter}: {actions[a]} : {states[s]}' sums to {sums[wrong]:.6g}, not 1"
            )
        kept, ends = values > 0, np.searchsorted(action[values > 0], np.arange(1, len(actions)))
        parts = (np.split(part[kept], ends) for part in (row, column, values / sums[flat]))
        return tuple(Cells(*cells) for cells in zip(*parts, strict=True))

    def rewards(self, moves: Sequence[Cells], sights: Sequence[Cells]) -> np.ndarray:
        """Only the steps that can happen are looked up."""
        table, count = self.table("R"), len(self.names["states"])
        rewards = np.zeros((len(moves), count))
        for action, ((state, reached, chance), seen) in enumerate(zip(moves, sights, strict=True)):
            index = [state, reached]
            if table.names_axis(3):
                first = seen.rows.searchsorted(np.arange(count + 1))
                counts = np.diff(first)[reached]
                if counts.sum() > MOST_CELLS:
                    raise TooLarge
                move = np.repeat(np.arange(len(counts)), counts)
                sight = np.arange(len(move)) + (first[reached] + counts - counts.cumsum())[move]
                index, chance = [state[move], reached[move], seen.columns[sight]], chance[move] * seen.values[sight]
            index = [np.full(len(chance), action), *index, np.zeros(len(chance), int)][: len(table.shape)]
            rewards[action] = np.bincount(index[1], chance * table.at(index)[0], count)
        return -rewards if self.costs else rewards

    def problem(self) -> Problem:
        while self.tokens.peek():
            self.statement()
        for part in ("discount", "states", "actions"):
            if part not in self.given:
                raise InputError(f"{self.tokens.name}, line 1: the header has no '{part}:'")
        states, moves = tuple(self.names["states"]), self.chances("T")
        seen = Cells(np.arange(len(states)), np.arange(len(states)), np.ones(len(states)))
        sights = self.chances("O") if "observations" in self.names else (seen,) * len(moves)
        names = states, tuple(self.names["actions"]), tuple(self.names.get("observations", states))
        return Problem(
            *names, self.discount, self.first_belief(), moves, sights, self.rewards(moves, sights), self.costs
        )


def parse_problem(text: str, name: str) -> Problem:
    tokens = _Tokens(text, name)
    try:
        return _Reader(tokens).problem()
    except TooLarge:
        raise InputError(f"{name}: a table has more than the limit of {MOST_CELLS:,} cells that are not 0") from None


def read_problem(path: Path) -> Problem:
    """Old files have other encodings in their comments. Anywhere else, such a letter is refused with its line."""
    return parse_problem(read_bytes(path, MAX_BYTES).decode("utf-8-sig", "replace"), str(path))
