"""Voting rules while they are learnt: finding the next, refitting all, and dropping the least useful."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from plumepilot_core.pomdp.groups import LISTED
from plumepilot_core.pomdp.model import CONDITIONS
from plumepilot_host.pomdp.dynamics import Beliefs
from plumepilot_host.pomdp.lessons import Lessons

Group = tuple[int, ...]
# The sets that a new condition starts from.
CENTRES: np.ndarray = np.array([1, 1, 0, 0, 0, 0.25, 0.5, 0.75], np.float32)
WIDTHS: np.ndarray = np.array([0.15, 0.35, 0.025, 0.1, 0.3, 0.11, 0.18, 0.18], np.float32)
LEAST_WIDTH = 0.01
MOST_WIDTH = 2.0
MOST_LOG = 4.5  # of a weight. With more, rules would act by the far tails of their sets, and their words would mislead
SHARP = 6.0  # in fitting, an action is taken by this power of its votes
TRIES = 3  # searches for each new rule


class Voter(NamedTuple):
    groups: tuple[Group, ...]
    centres: tuple[float, ...]
    widths: tuple[float, ...]
    action: int
    log_weight: float


class _Option(NamedTuple):
    """A condition that a rule could take."""

    score: float
    group: Group
    term: int  # its set's place in CENTRES and WIDTHS
    membership: np.ndarray  # of each belief


def _membership(chance: np.ndarray, centre: np.ndarray | float, width: np.ndarray | float) -> np.ndarray:
    return np.exp(np.maximum(-0.5 * ((chance - centre) / width) ** 2, -30))


def chances(beliefs: Beliefs, groups: Sequence[Group]) -> np.ndarray:
    """[groups, beliefs]: the total probability of each group's states."""
    members = np.array([state for group in groups for state in group], int)
    starts = np.cumsum([0, *map(len, groups)])
    holds = sparse.csr_array((np.ones(len(members)), members, starts), (len(groups), beliefs.shape[1]))
    return (holds @ beliefs.T).astype(np.float32).toarray()


def _score(fit: np.ndarray, size: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """How well memberships m fit in least squares, from `fit` = m @ wanted and `size` = m**2 @ spread."""
    return fit / np.sqrt(np.maximum(size, 0) + 1e-4 * spread.sum() + 1e-20)


def _best_weight(needs: np.ndarray, gains: np.ndarray) -> tuple[float, float]:
    """The best log weight for a new rule, and its total gain.

    Each belief changes its action at the log weight that it `needs`. The best lies between two of those.
    """
    order = np.argsort(needs)
    needs = np.append(needs[order], needs.max() + 2)
    totals = gains[order].cumsum()
    totals[(np.diff(needs) < 1e-4) | (needs[:-1] > MOST_LOG)] = -1e30
    best = totals.argmax()
    log_weight = needs[best] + min((needs[best + 1] - needs[best]) / 2, 1)
    return float(np.clip(log_weight, -MOST_LOG, MOST_LOG)), totals[best]


class Panel:
    """Voters as arrays over some beliefs, with the slopes that fitting needs."""

    def __init__(self, voters: Sequence[Voter], beliefs: Beliefs, actions: int) -> None:
        self.voters = voters
        self._chances = chances(beliefs, [group for voter in voters for group in voter.groups])
        rules = np.arange(len(voters))
        self._owners = np.repeat(rules, [len(voter.groups) for voter in voters])  # each condition's rule
        self._owned = sparse.csr_array((self._owners == rules[:, None]).astype(np.float32))
        self.action = np.array([voter.action for voter in voters])
        self._backs = (self.action == np.arange(actions)[:, None]).astype(np.float32)
        log_weights = [voter.log_weight for voter in voters]
        centres = [centre for voter in voters for centre in voter.centres]
        widths = [width for voter in voters for width in voter.widths]
        # A centre is counted in its set's first width, so that all the numbers have a like effect.
        self._unit = np.concatenate([np.ones(len(voters)), widths, np.ones(len(widths))])
        self.start = np.concatenate([log_weights, centres, np.log(widths)]) / self._unit
        limits = [(-MOST_LOG, MOST_LOG), (0, 1), (math.log(LEAST_WIDTH), math.log(MOST_WIDTH))]
        self.bounds = np.repeat(limits, [len(voters), len(widths), len(widths)], axis=0) / self._unit[:, None]

    def _split(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the optimiser's one vector to log weights, centres and widths."""
        numbers = (numbers * self._unit).astype(np.float32)
        centres, log_widths = np.split(numbers[len(self.voters) :], 2)
        return numbers[: len(self.voters)], centres, np.exp(log_widths)

    def firings(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each rule's, over the strongest; the log of that; and each condition's distance in widths."""
        log_weights, centres, widths = self._split(numbers)
        distance = (self._chances - centres[:, None]) * (1 / widths)[:, None]
        logs = log_weights[:, None] - 0.5 * (self._owned @ (distance * distance))
        top = logs.max(axis=0)
        return np.exp(np.maximum(logs - top, -25)), top, distance

    def votes(self, firings: np.ndarray) -> np.ndarray:
        return self._backs @ firings

    def choose(self) -> np.ndarray:
        return self.votes(self.firings(self.start)[0]).argmax(axis=0)

    def loss(self, numbers: np.ndarray, merits: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient. Where the choice is clear, the loss is the regret."""
        firings, _, distance = self.firings(numbers)
        votes = self.votes(firings) + np.float32(1e-3)
        taken = np.exp(SHARP * np.log(votes))
        taken /= taken.sum(axis=0)
        good = (taken * merits).sum(axis=0)
        by_log = (SHARP * weights * taken * (1 - merits / good) / votes)[self.action] * firings
        by_centre = by_log[self._owners] * distance
        _, _, widths = self._split(numbers)
        slopes = (by_log.sum(axis=1), by_centre.sum(axis=1) / widths, np.einsum("cn,cn->c", by_centre, distance))
        loss = -float(np.log(good).astype(float) @ weights)
        return loss, np.concatenate(slopes) * self._unit

    def voters_of(self, numbers: np.ndarray) -> list[Voter]:
        log_weights, centres, widths = self._split(numbers)
        return [
            voter._replace(
                centres=tuple(centres[self._owners == r]),
                widths=tuple(widths[self._owners == r]),
                log_weight=log_weights[r],
            )
            for r, voter in enumerate(self.voters)
        ]


class Teacher:
    """Changes a list of voters, so that they lose less in these lessons."""

    def __init__(self, lessons: Lessons, named: Sequence[Group]) -> None:
        self._beliefs = lessons.beliefs
        self._named = list(named)
        self._weights = (lessons.weights / lessons.weights.sum()).astype(np.float32)
        self._regrets = np.ascontiguousarray(lessons.regrets.T, np.float32)
        usual = float(self._weights @ np.median(self._regrets, axis=0)) + 1e-9
        self._merits = np.exp(-np.minimum(self._regrets / usual, 20))
        self._named_sets = _membership(chances(self._beliefs, named), CENTRES[:, None, None], WIDTHS[:, None, None])
        self._named_squares = self._named_sets**2
        self._cells = self._beliefs.astype(np.float32).T.tocsr()  # by state
        self._cells.data[self._cells.data < 0.004] = 0
        self._cells.eliminate_zeros()
        # Most states have no chance, so the arrays hold only what a set's membership differs from that of 0.
        self._empty = _membership(0 * CENTRES, CENTRES, WIDTHS)[:, None]
        sets = _membership(self._cells.data, CENTRES[:, None], WIDTHS[:, None])
        self._state_sets = sparse.vstack([self._like(row) for row in sets - self._empty], "csr")
        self._state_squares = sparse.vstack([self._like(row) for row in sets**2 - self._empty**2], "csr")

    def _like(self, values: np.ndarray) -> sparse.csr_array:
        """The cells, with other values."""
        return sparse.csr_array((values, self._cells.indices, self._cells.indptr), self._cells.shape)

    def panel(self, voters: Sequence[Voter]) -> Panel:
        return Panel(voters, self._beliefs, len(self._regrets))

    def first(self) -> list[Voter]:
        """One light rule with no condition, for the action that loses least."""
        action = int((self._regrets @ self._weights).argmin())
        return [Voter(groups=(), centres=(), widths=(), action=action, log_weight=-MOST_LOG / 2)]

    def refit(self, voters: Sequence[Voter], rounds: int) -> list[Voter]:
        panel = self.panel(voters)
        first_loss = panel.loss(panel.start, self._merits, self._weights)[0] + 1e-9

        def relative_loss(numbers: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = panel.loss(numbers, self._merits, self._weights)
            return loss / first_loss, gradient / first_loss

        found = optimize.minimize(
            relative_loss,
            panel.start,
            jac=True,
            method="L-BFGS-B",
            bounds=panel.bounds,
            options={"maxfun": rounds, "maxiter": rounds, "ftol": 1e-6},
        )
        return panel.voters_of(found.x)

    def without_weakest(self, voters: Sequence[Voter]) -> list[Voter]:
        panel = self.panel(voters)
        firings = panel.firings(panel.start)[0].astype(float)
        votes = panel.votes(firings)
        costs = []
        now = votes.argmax(axis=0)
        for firing, action in zip(firings, panel.action, strict=True):
            at = np.flatnonzero((now == action) & (firing > 0.01))
            left = votes[:, at] - np.outer(np.arange(len(votes)) == action, firing[at])
            costs.append(self._weights[at] @ (self._regrets[left.argmax(axis=0), at] - self._regrets[action, at]))
        weakest = np.argmin(costs)
        return [voter for number, voter in enumerate(voters) if number != weakest]

    def _best_set(self, group: Group, wanted: np.ndarray, spread: np.ndarray, used: Sequence[Group]) -> _Option:
        chance = self._cells[list(group)].sum(axis=0)
        sets = _membership(chance, CENTRES[:, None], WIDTHS[:, None])
        scores = _score(sets @ wanted, sets**2 @ spread, spread)
        term = int(scores.argmax())
        return _Option(-np.inf if group in used else scores[term], group, term, sets[term])

    def _best_state(self, wanted: np.ndarray, spread: np.ndarray) -> int:
        fit = (self._state_sets @ wanted).reshape(len(CENTRES), -1) + self._empty * wanted.sum()
        size = (self._state_squares @ spread).reshape(len(CENTRES), -1) + self._empty**2 * spread.sum()
        return int(_score(fit, size, spread).max(axis=0).argmax())

    def _widened(self, option: _Option, wanted: np.ndarray, spread: np.ndarray) -> Group:
        """The option's group, with the state that helps it most."""
        at = self._cells.indices
        chance = self._cells[list(option.group)].sum(axis=0)
        before = option.membership[at]
        after = _membership(chance[at] + self._cells.data, CENTRES[option.term], WIDTHS[option.term])
        fit = option.membership @ wanted + self._like(after - before) @ wanted
        size = option.membership**2 @ spread + self._like(after**2 - before**2) @ spread
        scores = _score(fit, size, spread)
        scores[list(option.group)] = -np.inf
        return tuple(sorted([*option.group, int(scores.argmax())]))

    def _best_named(self, wanted: np.ndarray, spread: np.ndarray, used: Sequence[Group]) -> _Option:
        scores = _score(self._named_sets @ wanted, self._named_squares @ spread, spread)
        scores[:, [number for number, group in enumerate(self._named) if group in used]] = -np.inf
        term, number = divmod(int(scores.argmax()), len(self._named))
        return _Option(scores.max(), self._named[number], term, self._named_sets[term, number])

    def _condition(self, wanted: np.ndarray, spread: np.ndarray, used: Sequence[Group]) -> _Option:
        """The group and set whose membership best fits what is wanted, in least squares."""
        options = [self._best_set((self._best_state(wanted, spread),), wanted, spread, used)]
        while len(options[-1].group) < min(LISTED, self._cells.shape[0] - 1):
            last = options[-1]
            larger = self._best_set(self._widened(last, wanted, spread), wanted, spread, used)
            if larger.score <= last.score + 0.01 * abs(last.score):
                break
            options.append(larger)
        if self._named:
            options.append(self._best_named(wanted, spread, used))
        return max(options, key=lambda option: option.score)

    def _offers(self, action: int, wanted: np.ndarray) -> Iterator[tuple[Voter, np.ndarray]]:
        """Ever narrower rules, each with its firing."""
        voter = Voter(groups=(), centres=(), widths=(), action=action, log_weight=0.0)
        firing = np.ones(len(wanted), np.float32)
        yield voter, firing
        for _ in range(CONDITIONS):
            option = self._condition(wanted * firing, np.abs(wanted) * firing**2, voter.groups)
            if option.group in voter.groups:
                return
            voter = voter._replace(
                groups=(*voter.groups, option.group),
                centres=(*voter.centres, CENTRES[option.term]),
                widths=(*voter.widths, WIDTHS[option.term]),
            )
            firing = np.maximum(firing * option.membership, 1e-15)
            yield voter, firing

    def with_another(self, voters: Sequence[Voter], random: np.random.Generator) -> list[Voter]:
        panel = self.panel(voters)
        firings, top, _ = panel.firings(panel.start)
        votes = panel.votes(firings)
        lead = votes.max(axis=0)
        regrets_now = np.take_along_axis(self._regrets, votes.argmax(axis=0)[None], 0)
        gains = self._weights * (regrets_now - self._regrets)  # [actions, beliefs], were that action taken instead
        hopes = np.maximum(gains, 0).sum(axis=1).astype(float) + 1e-20
        best_gain = -np.inf
        best_voter = voters[0]
        for action in random.choice(len(hopes), TRIES, p=hopes / hopes.sum()).tolist():
            # A loss counts in full only where the action is close to winning already.
            harm = random.choice([0.1, 0.3, 1.0])
            wanted = np.where(gains[action] > 0, 1, harm + (1 - harm) * votes[action] / lead) * gains[action]
            matters = np.flatnonzero(gains[action])
            if not len(matters):
                continue
            short = np.log(lead - votes[action] + 1e-6)[matters] + top[matters]
            for voter, firing in self._offers(action, wanted.astype(np.float32)):
                log_weight, total = _best_weight(short - np.log(firing[matters]), gains[action, matters])
                gain = total - 0.01 * abs(total) * len(voter.groups)  # each condition must earn its place
                if gain > best_gain:
                    best_gain = gain
                    best_voter = voter._replace(log_weight=log_weight)
        return [*voters, best_voter]
