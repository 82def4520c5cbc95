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
# The sets that a new condition starts from: centres, and widths.
CENTRES: np.ndarray
WIDTHS: np.ndarray
CENTRES, WIDTHS = np.array(
    [(1, 0.15), (1, 0.35), (0, 0.025), (0, 0.1), (0, 0.3), (0.25, 0.11), (0.5, 0.18), (0.75, 0.18)], np.float32
).T
LEAST_WIDTH, MOST_WIDTH = 0.01, 2.0
MOST_LOG = 4.5  # of a weight. With more, rules would act by the far tails of their sets, and their words would mislead
SHARP = 6.0  # in fitting, an action is taken by this power of its votes
TRIES = 3  # searches for each new rule


class Voter(NamedTuple):
    groups: tuple[Group, ...]
    centres: tuple[float, ...]
    widths: tuple[float, ...]
    action: int
    log_weight: float


def _membership(chance: np.ndarray, centre: np.ndarray | float, width: np.ndarray | float) -> np.ndarray:
    return np.exp(np.maximum(-0.5 * ((chance - centre) / width) ** 2, -30))


def chances(beliefs: Beliefs, groups: Sequence[Group]) -> np.ndarray:
    """[groups, beliefs]"""
    members = np.array([state for group in groups for state in group], int)
    cells = np.ones(len(members)), members, np.cumsum([0, *map(len, groups)])
    return (sparse.csr_array(cells, (len(groups), beliefs.shape[1])) @ beliefs.T).astype(np.float32).toarray()


class Panel:
    """Voters as arrays over some beliefs, with the slopes that fitting needs."""

    def __init__(self, voters: Sequence[Voter], beliefs: Beliefs, actions: int) -> None:
        self.voters, self._chances = voters, chances(beliefs, [group for voter in voters for group in voter.groups])
        owners = np.repeat(np.arange(len(voters)), [len(voter.groups) for voter in voters])
        self._owners, self._owned = (
            owners,
            sparse.csr_array((owners == np.arange(len(voters))[:, None]).astype(np.float32)),
        )
        self.action = np.array([voter.action for voter in voters])
        self._backs = (self.action == np.arange(actions)[:, None]).astype(np.float32)
        centres, widths = [c for voter in voters for c in voter.centres], [w for voter in voters for w in voter.widths]
        # A centre is counted in its set's first width, so that all the numbers have a like effect.
        self._unit = np.concatenate([np.ones(len(voters)), widths, np.ones(len(widths))])
        self.start = np.concatenate([[voter.log_weight for voter in voters], centres, np.log(widths)]) / self._unit
        limits = [(-MOST_LOG, MOST_LOG), (0, 1), (math.log(LEAST_WIDTH), math.log(MOST_WIDTH))]
        self.bounds = np.repeat(limits, [len(voters), len(widths), len(widths)], axis=0) / self._unit[:, None]

    def _split(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
        """And its gradient. Where the choice is clear, the loss is the regret."""
        firings, _, distance = self.firings(numbers)
        votes = self.votes(firings) + np.float32(1e-3)
        taken = np.exp(SHARP * np.log(votes))
        taken /= taken.sum(axis=0)
        good = (taken * merits).sum(axis=0)
        by_log = (SHARP * weights * taken * (1 - merits / good) / votes)[self.action] * firings
        by_centre = by_log[self._owners] * distance
        slopes = (
            by_log.sum(axis=1),
            by_centre.sum(axis=1) / self._split(numbers)[2],
            np.einsum("cn,cn->c", by_centre, distance),
        )
        return -float(np.log(good).astype(float) @ weights), np.concatenate(slopes) * self._unit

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
    def __init__(self, lessons: Lessons, named: Sequence[Group]) -> None:
        self._beliefs, self._named = lessons.beliefs, list(named)
        self._weights = (lessons.weights / lessons.weights.sum()).astype(np.float32)
        self._regrets = np.ascontiguousarray(lessons.regrets.T, np.float32)
        usual = float(self._weights @ np.median(self._regrets, axis=0)) + 1e-9
        self._merits = np.exp(-np.minimum(self._regrets / usual, 20))
        self._named_sets = _membership(chances(self._beliefs, named), CENTRES[:, None, None], WIDTHS[:, None, None])
        self._named_squares = self._named_sets**2
        self._cells = self._beliefs.astype(np.float32).T.tocsr()  # by state
        self._cells.data[self._cells.data < 0.004] = 0
        self._cells.eliminate_zeros()
        sets, empty = (
            _membership(self._cells.data, CENTRES[:, None], WIDTHS[:, None]),
            _membership(0 * CENTRES, CENTRES, WIDTHS),
        )
        self._empty, self._state_sets = (
            empty,
            [sparse.vstack([self._like(row) for row in sets**n - empty[:, None] ** n], "csr") for n in (1, 2)],
        )

    def _like(self, values: np.ndarray) -> Beliefs:
        return sparse.csr_array((values, self._cells.indices, self._cells.indptr), self._cells.shape)

    def panel(self, voters: Sequence[Voter]) -> Panel:
        return Panel(voters, self._beliefs, len(self._regrets))

    def first(self) -> list[Voter]:
        return [Voter((), (), (), int((self._regrets @ self._weights).argmin()), -MOST_LOG / 2)]

    def regret(self, voters: Sequence[Voter]) -> float:
        return float(self._weights @ np.take_along_axis(self._regrets, self.panel(voters).choose()[None], 0)[0])

    def refit(self, voters: Sequence[Voter], rounds: int) -> list[Voter]:
        panel, given = self.panel(voters), (self._merits, self._weights)
        first = panel.loss(panel.start, *given)[0] + 1e-9
        found = optimize.minimize(
            lambda numbers: tuple(part / first for part in panel.loss(numbers, *given)),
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
        votes, costs = panel.votes(firings), []
        now = votes.argmax(axis=0)
        for firing, action in zip(firings, panel.action, strict=True):
            at = np.flatnonzero((now == action) & (firing > 0.01))
            left = votes[:, at] - np.outer(np.arange(len(votes)) == action, firing[at])
            costs.append(self._weights[at] @ (self._regrets[left.argmax(axis=0), at] - self._regrets[action, at]))
        return [voter for r, voter in enumerate(voters) if r != np.argmin(costs)]

    def _condition(
        self, wanted: np.ndarray, spread: np.ndarray, used: Sequence[Group]
    ) -> tuple[Group, int, np.ndarray]:
        """The group and set whose membership best fits what is wanted, in least squares; and that membership."""

        def score(fit: np.ndarray, size: np.ndarray) -> np.ndarray:
            return fit / np.sqrt(np.maximum(size, 0) + 1e-4 * spread.sum() + 1e-20)

        def best_set(group: Group) -> tuple[float, Group, int, np.ndarray]:
            sets = _membership(self._cells[list(group)].sum(axis=0), CENTRES[:, None], WIDTHS[:, None])
            scores = score(sets @ wanted, sets**2 @ spread)
            return -np.inf if group in used else scores.max(), group, int(scores.argmax()), sets[scores.argmax()]

        parts = zip(self._state_sets, (wanted, spread), (1, 2), strict=True)
        scores = score(*((m @ v).reshape(len(CENTRES), -1) + self._empty[:, None] ** n * v.sum() for m, v, n in parts))
        options = [best_set((int(scores.max(axis=0).argmax()),))]
        while len(group := options[-1][1]) < min(LISTED, self._cells.shape[0] - 1):
            (_, _, term, now), at = options[-1], self._cells.indices
            more = _membership(self._cells[list(group)].sum(axis=0)[at] + self._cells.data, CENTRES[term], WIDTHS[term])
            before = now[at]
            scores = score(
                now @ wanted + self._like(more - before) @ wanted,
                now**2 @ spread + self._like(more**2 - before**2) @ spread,
            )
            scores[list(group)] = -np.inf
            larger = best_set(tuple(sorted([*group, int(scores.argmax())])))
            if larger[0] <= options[-1][0] + 0.01 * abs(options[-1][0]):
                break
            options.append(larger)
        if self._named:
            scores = score(self._named_sets @ wanted, self._named_squares @ spread)
            scores[:, [n for n, group in enumerate(self._named) if group in used]] = -np.inf
            term, n = divmod(int(scores.argmax()), len(self._named))
            options.append((scores.max(), self._named[n], term, self._named_sets[term, n]))
        return max(options, key=lambda option: option[0])[1:]

    def _offers(self, action: int, wanted: np.ndarray) -> Iterator[tuple[Voter, np.ndarray]]:
        """Ever narrower rules, each with its firing."""
        voter, firing = Voter((), (), (), action, 0.0), np.ones(len(wanted), np.float32)
        yield voter, firing
        for _ in range(CONDITIONS):
            group, term, membership = self._condition(wanted * firing, np.abs(wanted) * firing**2, voter.groups)
            if group in voter.groups:
                return
            voter = Voter(
                (*voter.groups, group), (*voter.centres, CENTRES[term]), (*voter.widths, WIDTHS[term]), action, 0.0
            )
            yield voter, (firing := np.maximum(firing * membership, 1e-15))

    def with_another(self, voters: Sequence[Voter], random: np.random.Generator) -> list[Voter]:
        panel = self.panel(voters)
        firings, top, _ = panel.firings(panel.start)
        votes = panel.votes(firings)
        lead, gains = (
            votes.max(axis=0),
            self._weights * (np.take_along_axis(self._regrets, votes.argmax(axis=0)[None], 0) - self._regrets),
        )
        hopes, best = np.maximum(gains, 0).sum(axis=1).astype(float) + 1e-20, (-np.inf, voters[0])
        for action in random.choice(len(hopes), TRIES, p=hopes / hopes.sum()).tolist():
            # A loss counts in full only where the action is close to winning already.
            harm = random.choice([0.1, 0.3, 1.0])
            wanted = np.where(gains[action] > 0, 1, harm + (1 - harm) * votes[action] / lead) * gains[action]
            matters = np.flatnonzero(gains[action])
            short = np.log(lead - votes[action] + 1e-6)[matters] + top[matters]
            for voter, firing in self._offers(action, wanted.astype(np.float32)) if len(matters) else ():
                # Each belief changes its action at one weight of the new rule. The best lies between two of those.
                needs = short - np.log(firing[matters])
                order = np.argsort(needs)
                needs, total = np.append(needs[order], needs.max() + 2), gains[action, matters[order]].cumsum()
                total[(np.diff(needs) < 1e-4) | (needs[:-1] > MOST_LOG)] = -1e30
                n = total.argmax()
                if (gain := total[n] - 0.01 * abs(total[n]) * len(voter.groups)) > best[0]:
                    best = (
                        gain,
                        voter._replace(
                            log_weight=float(
                                np.clip(needs[n] + min((needs[n + 1] - needs[n]) / 2, 1), -MOST_LOG, MOST_LOG)
                            )
                        ),
                    )
        return [*voters, best[1]]
