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
KEYWORDS = ("discount", "values", *MOST, "start")  # of the header
SLACK = 1.001e-5  # by which probabilities may miss a sum of 1
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NAME = re.compile(r"[^\W\d][\w.-]*")


class _Tokens:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.words: list[str] = []
        self.at = 0  # the next word to read
        self._ends: list[int] = []  # how many words there are, up to the end of each line
        for line in re.split(r"\r\n?|\n", text):
            self.words += line.partition("#")[0].replace(":", " : ").split()
            self._ends.append(len(self.words))

    def line(self, back: int = 0) -> int:
        """The line of the next word, or of the one that is `back` words before it."""
        return bisect_right(self._ends, min(self.at - back, len(self.words) - 1)) + 1

    def error(self, cause: str, back: int = 0) -> InputError:
        return InputError(f"{self.name}, line {self.line(back)}: {cause}")

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def take(self, word: str) -> bool:
        """Passes over this word, if it comes next."""
        found = self.peek().lower() == word
        if found:
            self.at += 1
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
            word = self.peek()
            value = float(word) if _NUMBER.fullmatch(word) else math.nan
            if not abs(value) < 1e30:
                raise self._no_number(what, count, len(values))
            if chances and not 0 <= value <= 1 + SLACK:
                raise self.error(f"a probability must be from 0 to 1, not {word}")
            values.append(value)
            self.at += 1
        return values

    def _no_number(self, what: str, needed: int, found: int) -> InputError:
        if self.at_statement():
            noun = "numbers" if needed > 1 else "number"
            return self.error(f"{what} needs {needed} {noun}, and has {found}", 1)
        word = self.peek()
        hint = "; write decimals with a point, and no commas" if "," in word else ""
        return self.error(f"{word[:40]!r} is no number{hint}")


class _Reader:
    def __init__(self, tokens: _Tokens) -> None:
        self.tokens = tokens
        self.names: dict[str, dict[str, int]] = {}  # the numbers of the states, actions and observations
        self.discount = math.nan
        self.costs = False
        self.given: set[str] = set()  # the keywords so far
        self.start: np.ndarray | None = None
        self.tables: dict[str, Entries] = {}

    def statement(self) -> None:
        tokens = self.tokens
        word = tokens.peek()
        if not tokens.at_statement():
            cause = "one number too many" if _NUMBER.fullmatch(word) else "not the start of a line such as 'T:'"
            raise tokens.error(f"{word[:40]!r} is {cause}; a comment starts with #")
        tokens.at += 1
        listing = "" if tokens.take(":") else tokens.peek().lower()  # as in "start include:"
        if listing:
            tokens.at += 2
        if word.upper() in AXES:
            self.entry(word.upper())
        else:
            self.header(word.lower(), listing)

    def header(self, word: str, listing: str) -> None:
        tokens = self.tokens
        if word not in KEYWORDS:
            raise tokens.error(f"unknown keyword {word[:40]!r}; {suggest(word, [*KEYWORDS, *AXES])}", 1)
        if word in self.given or self.tables:
            raise tokens.error(f"{word!r} must come once, and before any T, O or R", 1)
        self.given.add(word)
        if word == "discount":
            (self.discount,) = tokens.numbers(1, "'discount'", chances=False)
            if not 0 <= self.discount <= 1:
                raise tokens.error(f"the discount must be from 0 to 1, not {self.discount:g}", 1)
        elif word == "values":
            kind = " ".join(tokens.rest()).lower().removesuffix("s")
            if kind not in ("reward", "cost"):
                raise tokens.error("'values' must be reward or cost", 1)
            self.costs = kind == "cost"
        elif word == "start":
            self.start = self.read_start(listing)
        else:
            self.names[word] = self.read_names(word)

    def read_names(self, part: str) -> dict[str, int]:
        words = self.tokens.rest()
        counted = len(words) == 1 and bool(re.fullmatch("[0-9]{1,12}", words[0]))
        count = int(words[0]) if counted else len(words)
        if not 1 <= count <= MOST[part]:
            raise self.tokens.error(f"there must be 1 to {MOST[part]:,} {part}, not {count:,}", 1)
        if counted:
            return {str(n): n for n in range(count)}
        names: dict[str, int] = {}
        for n, name in enumerate(words):
            if name in names:
                raise self.tokens.error(f"{name[:40]!r} in {part!r} is listed twice", count - n)
            if not _NAME.fullmatch(name):
                cause = "is no name, which is a letter, then letters, digits, - or _"
                raise self.tokens.error(f"{name[:40]!r} in {part!r} {cause}", count - n)
            names[name] = n
        return names

    def index(self, part: str) -> int:
        """Reads a name, a number or the wildcard."""
        names = self.need(part)
        word = self.tokens.peek()
        self.tokens.at += 1
        if word in names or word == "*":
            return names.get(word, ANY)
        if re.fullmatch("[0-9]{1,12}", word) and int(word) < len(names):
            return int(word)
        if "0" in names or not _NAME.fullmatch(word):
            hint = f"they are numbered from 0 to {len(names) - 1}"
        else:
            hint = suggest(word, names)[:200]
        raise self.tokens.error(f"{word[:40]!r} is none of the {part}; {hint}", 1)

    def need(self, part: str) -> dict[str, int]:
        if part not in self.names:
            raise self.tokens.error(f"'{part}:' must come before this")
        return self.names[part]

    def read_start(self, listing: str) -> np.ndarray:
        """`listing` is include, exclude or empty."""
        tokens = self.tokens
        count = len(self.need("states"))
        first = tokens.at
        words = tokens.rest()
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
            state = self.index("states")
            listed[slice(None) if state == ANY else state] = True
        if listing == "exclude":
            listed = ~listed
        if not listed.any():
            raise tokens.error("'start' leaves no state to start in", 1)
        return listed / listed.sum()

    def axes(self, letter: str) -> Sequence[str]:
        # A file with no observations is a plain MDP, whose rewards have no such index.
        if letter == "R" and "observations" not in self.names:
            return AXES[letter][:-1]
        return AXES[letter]

    def table(self, letter: str) -> Entries:
        if letter not in self.tables:
            self.tables[letter] = Entries([len(self.need(part)) for part in self.axes(letter)])
        return self.tables[letter]

    def first_belief(self) -> np.ndarray:
        count = len(self.need("states"))
        return np.full(count, 1 / count) if self.start is None else self.start

    def entry(self, letter: str) -> None:
        """Reads a T, O or R. Its `head` is the indices that it names, and its `tail` the sizes of the other axes."""
        tokens = self.tokens
        line = tokens.line(1)
        axes = self.axes(letter)
        table = self.table(letter)
        chances = letter != "R"
        head = [self.index(axes[0])]
        while tokens.take(":"):
            if len(head) == len(axes):
                raise tokens.error(f"{letter} has at most {len(axes)} indices here", 1)
            head.append(self.index(axes[len(head)]))
        tail = table.shape[len(head) :]
        if not tail:
            (value,) = tokens.numbers(1, f"this {letter}", chances)
            table.add(head, value, line)
        elif len(tail) > 2:
            raise tokens.error("R needs at least an action and a state, as in 'R: 0 : * : * : * -1'", 1)
        elif chances and tokens.take("uniform"):
            table.add([*head, *[ANY] * len(tail)], 1 / tail[-1], line)
        elif letter == "T" and len(tail) == 2 and tokens.take("identity"):
            table.add_block(head, [np.arange(tail[0])] * 2, np.ones(tail[0]), line)
        elif letter == "T" and len(tail) == 1 and tokens.take("reset"):
            start = self.first_belief()
            table.add_block(head, np.nonzero(start), start[start > 0], line)
        else:
            # Row by row, so that a message can name a row's own line.
            for row in np.ndindex(tail[:-1]):
                line = tokens.line()
                what = f"each of the {tail[0]} rows of this {letter}" if row else f"this {letter}"
                values = np.array(tokens.numbers(tail[-1], what, chances))
                table.add_block([*head, *row], np.nonzero(values), values[values != 0], line)

    def chances(self, letter: str) -> tuple[Cells, ...]:
        """Each action's matrix of T or O, with rows that sum to exactly 1."""
        table = self.table(letter)
        actions = list(self.need("actions"))
        states = list(self.need("states"))
        action, row, column = table.filled()
        values, lines = table.at([action, row, column])
        flat = action * len(states) + row
        sums = np.bincount(flat, values, len(actions) * len(states))
        wrong_rows = np.flatnonzero(np.abs(sums - 1) > SLACK)
        if len(wrong_rows):
            wrong = wrong_rows[0]
            line = lines[flat == wrong].max(initial=0) or self.tokens.line()
            wrong_action, wrong_state = divmod(wrong, len(states))
            name = f"{letter}: {actions[wrong_action]} : {states[wrong_state]}"
            raise InputError(f"{self.tokens.name}, line {line}: the row '{name}' sums to {sums[wrong]:.6g}, not 1")
        kept = values > 0
        ends = np.searchsorted(action[kept], np.arange(1, len(actions)))
        rows, columns, shares = (np.split(part[kept], ends) for part in (row, column, values / sums[flat]))
        return tuple(map(Cells, rows, columns, shares))

    def rewards(self, moves: Sequence[Cells], sights: Sequence[Cells]) -> np.ndarray:
        """Only the steps that can happen are looked up."""
        table = self.table("R")
        count = len(self.names["states"])
        rewards = np.zeros((len(moves), count))
        for action, (steps, seen) in enumerate(zip(moves, sights, strict=True)):
            observations = np.zeros(len(steps.values), int)  # any will do, unless a reward depends on it
            if table.names_axis(3):
                steps, observations = _with_each_observation(steps, seen, count)
            index = [np.full(len(steps.values), action), steps.rows, steps.columns, observations]
            values, _ = table.at(index[: len(table.shape)])
            rewards[action] = np.bincount(steps.rows, steps.values * values, count)
        return -rewards if self.costs else rewards

    def problem(self) -> Problem:
        while self.tokens.peek():
            self.statement()
        for part in ("discount", "states", "actions"):
            if part not in self.given:
                raise InputError(f"{self.tokens.name}, line 1: the header has no '{part}:'")
        states = tuple(self.names["states"])
        moves = self.chances("T")
        if "observations" in self.names:
            sights = self.chances("O")
        else:  # the state itself is seen
            identity = Cells(np.arange(len(states)), np.arange(len(states)), np.ones(len(states)))
            sights = (identity,) * len(moves)
        return Problem(
            states=states,
            actions=tuple(self.names["actions"]),
            observations=tuple(self.names.get("observations", states)),
            discount=self.discount,
            start=self.first_belief(),
            moves=moves,
            sights=sights,
            rewards=self.rewards(moves, sights),
            costs=self.costs,
        )


def _with_each_observation(moves: Cells, sights: Cells, state_count: int) -> tuple[Cells, np.ndarray]:
    """Each move once for every observation that may follow it, with the chance of both; and those observations."""
    first_sight = sights.rows.searchsorted(np.arange(state_count + 1))  # of each state
    counts = np.diff(first_sight)[moves.columns]
    if counts.sum() > MOST_CELLS:
        raise TooLarge
    move = np.repeat(np.arange(len(counts)), counts)
    sight = np.arange(len(move)) + (first_sight[moves.columns] + counts - counts.cumsum())[move]
    both = Cells(moves.rows[move], moves.columns[move], moves.values[move] * sights.values[sight])
    return both, sights.columns[sight]


def parse_problem(text: str, name: str) -> Problem:
    tokens = _Tokens(text, name)
    try:
        return _Reader(tokens).problem()
    except TooLarge:
        raise InputError(f"{name}: a table has more than the limit of {MOST_CELLS:,} cells that are not 0") from None


def read_problem(path: Path) -> Problem:
    """Old files have other encodings in their comments. Anywhere else, such a letter is refused with its line."""
    return parse_problem(read_bytes(path, MAX_BYTES).decode("utf-8-sig", "replace"), str(path))
