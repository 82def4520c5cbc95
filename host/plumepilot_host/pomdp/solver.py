"""Point-based value iteration. Its vectors are a lower bound on the value, and teach the rules."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from plumepilot_host.pomdp.dynamics import Beliefs, Dynamics, Successors, distinct, row_of

ROUNDS, EPISODES = 6, 60  # each round adds the beliefs of so many new episodes
MOST_BELIEFS, MOST_WORK = 4000, 1_200_000  # the latter: cells in all their successors
NEAREST = 200  # beliefs round the start that are always held
CHUNK = 2_000_000  # numbers that are held at once
STRAY = 0.15  # the share of random actions while beliefs are gathered


def best_vectors(beliefs: Beliefs, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each belief, the number of the best one, and its value. `vectors` is [states, vectors]."""
    size, parts = max(CHUNK // 8 // vectors.shape[1], 1), []
    for at in range(0, beliefs.shape[0], size):
        values = beliefs[at : at + size] @ vectors
        best = values.argmax(axis=1)
        parts.append((best, values[np.arange(len(best)), best]))
    best, value = map(np.concatenate, zip(*parts, strict=True))
    return best, value


def _quick(beliefs: Beliefs) -> Beliefs:
    """Dense products are many times faster, so they pay unless nearly all cells are 0."""
    beliefs = beliefs.astype(np.float32)
    beliefs.data[beliefs.data < 1e-20] = 0  # subnormal numbers are slow
    return beliefs.toarray() if beliefs.nnz > 0.08 * np.prod(beliefs.shape) else beliefs


def _nearest_beliefs(dynamics: Dynamics) -> Beliefs:
    """Breadth first. Episodes seldom wander to where something is only learnt, as to a signpost down a side road."""
    beliefs = newest = dynamics.start
    while newest.shape[0] and beliefs.shape[0] < NEAREST:
        after = dynamics.successors(newest[:50]).beliefs.astype(float)
        after.data /= after.sum(axis=1)[row_of(after)] + 1e-300
        both, known = sparse.vstack([beliefs, after], "csr"), beliefs.shape[0]
        kept = np.union1d(np.arange(known), distinct(both, 3)[0])[:NEAREST]
        beliefs, newest = both[kept], sparse.vstack([newest[50:], both[kept[known:]]], "csr")
    return beliefs


class Solver:
    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self._known, blind = dynamics, dynamics.known_values(), dynamics.rewards
        for _ in range(dynamics.horizon(1e-6)):
            blind = dynamics.rewards + dynamics.discount * np.array(
                [m @ v for m, v in zip(dynamics.moves, blind, strict=True)]
            )
        self.vectors, self._actions = np.ascontiguousarray(blind.T, np.float32), np.arange(dynamics.actions)
        self._beliefs, self.blind_value = _nearest_beliefs(dynamics), float((blind @ dynamics.problem.start).max())
        self._shown_by = [_quick(each.T.tocsr()) for each in dynamics.sights]

    @property
    def value(self) -> float:
        return float((self.dynamics.start @ self.vectors).max())

    def choose(self, beliefs: Beliefs) -> np.ndarray:
        return self._actions[best_vectors(_quick(beliefs), self.vectors)[0]]

    def _look_ahead(self, beliefs: Beliefs, after: Successors) -> tuple[np.ndarray, np.ndarray]:
        """Q, [beliefs, actions], and the best vector for each successor."""
        dynamics, (best, value) = self.dynamics, best_vectors(after.beliefs, self.vectors)
        future = np.bincount(after.parent * dynamics.actions + after.action, value, beliefs.shape[0] * dynamics.actions)
        return beliefs @ dynamics.rewards.T + dynamics.discount * future.reshape(-1, dynamics.actions), best

    def _successors(self, beliefs: Beliefs) -> Successors:
        after = self.dynamics.successors(beliefs)
        return after._replace(beliefs=_quick(after.beliefs))

    def values(self, beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray]:
        """Q, by looking one step ahead, and the value that the vectors themselves give."""
        chunks = (beliefs[at : at + 500] for at in range(0, beliefs.shape[0], 500))
        ahead = np.vstack([self._look_ahead(chunk, self._successors(chunk))[0] for chunk in chunks])
        return ahead, best_vectors(_quick(beliefs), self.vectors)[1]

    def _back_up(self, after: Successors) -> float:
        """Gives the most that a belief gained."""
        dynamics, (old, before) = self.dynamics, best_vectors(_quick(self._beliefs), self.vectors)
        ahead, best = self._look_ahead(self._beliefs, after)
        gains, chosen = ahead.max(axis=1) - before, ahead.argmax(axis=1)
        vectors, actions = [self.vectors[:, np.unique(old[gains <= 0])]], [self._actions[np.unique(old[gains <= 0])]]
        for action, (moves, sights) in enumerate(zip(dynamics.moves, dynamics.sights, strict=True)):
            parents = np.flatnonzero((chosen == action) & (gains > 0))
            if not len(parents):
                continue
            # A plan must go on after every observation, also one that this belief rules out.
            plans = np.tile(best_vectors(self._shown_by[action], self.vectors)[0], (len(parents), 1))
            own = np.flatnonzero(
                (after.action == action) & (chosen[after.parent] == action) & (gains[after.parent] > 0)
            )
            plans[parents.searchsorted(after.parent[own]), after.observation[own]] = best[own]
            plans = plans[np.unique(plans @ np.random.default_rng(0).random(plans.shape[1]), return_index=True)[1]].T
            rows, size = row_of(sights)[:, None], max(CHUNK // sights.nnz, 1)
            weigh = moves @ sparse.csr_array((sights.data, np.arange(sights.nnz), sights.indptr))
            for at in range(0, plans.shape[1], size):
                later = self.vectors.ravel().take(rows * self.vectors.shape[1] + plans[sights.indices, at : at + size])
                vectors.append(dynamics.rewards[action, :, None] + dynamics.discount * (weigh @ later))
            actions.append(np.full(plans.shape[1], action))
        self.vectors, self._actions = np.hstack(vectors, dtype=np.float32), np.concatenate(actions)
        self.vectors = np.ascontiguousarray(self.vectors)
        return float(gains.max())

    def _gather(self, share: float, guided: float, random: np.random.Generator) -> None:
        """Beliefs that the vectors meet, and that a `guided` share of episodes meet by acting on the true state."""
        dynamics, knows = self.dynamics, random.random(EPISODES) < guided
        rates = np.where(knows, random.uniform(0, 0.7, EPISODES), random.uniform(0, STRAY, EPISODES))

        def stray(actions: np.ndarray, states: np.ndarray) -> np.ndarray:
            actions = np.where(knows, self._known.argmax(axis=0)[states], actions)
            return np.where(random.random(EPISODES) < rates, random.integers(dynamics.actions, size=EPISODES), actions)

        steps = list(dynamics.episodes(self.choose, EPISODES, min(dynamics.horizon(0.05), 200), random, stray))
        met = sparse.vstack([self._beliefs, *(step.beliefs for step in steps)], "csr")
        # The old ones are kept. Of the new, those come first that are met early and often.
        weights = np.concatenate(
            [np.full(self._beliefs.shape[0], 1e9), *(s.shares * dynamics.discount**s.time for s in steps)]
        )
        first, which = distinct(met, 3)
        order = first[np.argsort(random.exponential(size=len(first)) / (np.bincount(which, weights) + 1e-300))]
        cells = dynamics.successors(met[order[-50:]]).beliefs
        work = cells.nnz / len(order[-50:]) / (1 if cells.nnz < 0.08 * np.prod(cells.shape) else 2.2)
        self._beliefs = met[
            order[: max(int(share * min(MOST_BELIEFS, MOST_WORK / work)), self._beliefs.shape[0] + 100)]
        ]

    def solve(self, random: np.random.Generator) -> Iterator[int]:
        """Yields the rounds done."""
        span = np.ptp(self.dynamics.rewards)
        for done in range(1, ROUNDS + 1):
            self._gather((done / ROUNDS) ** 1.5, 0.8 if done < 3 else 0.2, random)
            after = self._successors(self._beliefs)
            # The first rounds have few beliefs, and carry the values far for little.
            for _ in range(self.dynamics.horizon(0.05 if done < 3 else 0.35)):
                if self._back_up(after) < 1e-6 * span:
                    break
            yield done
