"""Point-based value iteration. Its vectors are a lower bound on the value, and teach the rules."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from plumepilot_host.pomdp.dynamics import Beliefs, Dynamics, Successors, distinct, row_of

ROUNDS = 6
EPISODES = 60  # whose beliefs each round adds
MOST_BELIEFS = 4000
MOST_WORK = 1_200_000  # cells in the successors of all the beliefs
DENSE = 0.08  # the share of cells that are not 0, above which a dense array is faster
NEAREST = 200  # beliefs round the start that are always held
CHUNK = 2_000_000  # numbers that are held at once
STRAY = 0.15  # the share of random actions while beliefs are gathered


def best_vectors(beliefs: Beliefs, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each belief, the number of the best one, and its value. `vectors` is [states, vectors]."""
    size = max(CHUNK // 8 // vectors.shape[1], 1)
    best_numbers = []
    best_values = []
    for at in range(0, beliefs.shape[0], size):
        values = beliefs[at : at + size] @ vectors
        best = values.argmax(axis=1)
        best_numbers.append(best)
        best_values.append(values[np.arange(len(best)), best])
    return np.concatenate(best_numbers), np.concatenate(best_values)


def _quick(beliefs: Beliefs) -> Beliefs:
    """Dense products are many times faster, so they pay unless nearly all cells are 0."""
    beliefs = beliefs.astype(np.float32)
    beliefs.data[beliefs.data < 1e-20] = 0  # subnormal numbers are slow
    return beliefs.toarray() if beliefs.nnz > DENSE * np.prod(beliefs.shape) else beliefs


def _nearest_beliefs(dynamics: Dynamics) -> Beliefs:
    """Breadth first. Episodes seldom wander to where something is only learnt, as to a signpost down a side road."""
    beliefs = newest = dynamics.start
    while newest.shape[0] and beliefs.shape[0] < NEAREST:
        after = dynamics.successors(newest[:50]).beliefs.astype(float)
        after.data /= after.sum(axis=1)[row_of(after)] + 1e-300
        both = sparse.vstack([beliefs, after], "csr")
        known = beliefs.shape[0]
        first, _ = distinct(both, 3)
        kept = np.union1d(np.arange(known), first)[:NEAREST]
        beliefs = both[kept]
        newest = sparse.vstack([newest[50:], both[kept[known:]]], "csr")
    return beliefs


def _blind_values(dynamics: Dynamics) -> np.ndarray:
    """[actions, states]: what each action earns if it is taken for ever."""
    values = dynamics.rewards
    for _ in range(dynamics.horizon(1e-6)):
        later = np.array([moves @ row for moves, row in zip(dynamics.moves, values, strict=True)])
        values = dynamics.rewards + dynamics.discount * later
    return values


class Solver:
    """Each of its `vectors` is the value of one plan in each state."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        blind = _blind_values(dynamics)
        self.blind_value = float((blind @ dynamics.problem.start).max())
        self.vectors = np.ascontiguousarray(blind.T, np.float32)
        self._actions = np.arange(dynamics.actions)  # with which each plan begins
        self._known = dynamics.known_values()
        self._beliefs = _nearest_beliefs(dynamics)
        self._shown_by = [_quick(each.T.tocsr()) for each in dynamics.sights]

    @property
    def value(self) -> float:
        return float((self.dynamics.start @ self.vectors).max())

    def choose(self, beliefs: Beliefs) -> np.ndarray:
        return self._actions[best_vectors(_quick(beliefs), self.vectors)[0]]

    def _look_ahead(self, beliefs: Beliefs, after: Successors) -> tuple[np.ndarray, np.ndarray]:
        """Q, [beliefs, actions], and the best vector for each successor."""
        dynamics = self.dynamics
        best, value = best_vectors(after.beliefs, self.vectors)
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

    def _vectors_of(self, action: int, plans: np.ndarray) -> Iterator[np.ndarray]:
        """In chunks. A plan takes the action, and has the number of a vector to follow after each observation."""
        dynamics = self.dynamics
        sights = dynamics.sights[action]
        factors = np.random.default_rng(0).random(dynamics.observations)  # a random sum tells plans apart
        _, different = np.unique(plans @ factors, return_index=True)
        plans = plans[different].T
        row_starts = row_of(sights)[:, None] * self.vectors.shape[1]
        weigh = dynamics.moves[action] @ sparse.csr_array((sights.data, np.arange(sights.nnz), sights.indptr))
        size = max(CHUNK // sights.nnz, 1)
        for at in range(0, plans.shape[1], size):
            later = self.vectors.ravel().take(row_starts + plans[sights.indices, at : at + size])
            yield dynamics.rewards[action, :, None] + dynamics.discount * (weigh @ later)

    def _back_up(self, after: Successors) -> float:
        """Gives each belief a better plan if looking ahead finds one. Returns the most that a belief gained."""
        old, before = best_vectors(_quick(self._beliefs), self.vectors)
        ahead, best = self._look_ahead(self._beliefs, after)
        gains = ahead.max(axis=1) - before
        chosen = ahead.argmax(axis=1)
        kept = np.unique(old[gains <= 0])
        vectors = [self.vectors[:, kept]]
        actions = [self._actions[kept]]
        for action in range(self.dynamics.actions):
            improved = (chosen == action) & (gains > 0)
            parents = np.flatnonzero(improved)
            if not len(parents):
                continue
            # A plan must go on after every observation, also one that this belief rules out.
            usual, _ = best_vectors(self._shown_by[action], self.vectors)
            plans = np.tile(usual, (len(parents), 1))
            own = np.flatnonzero((after.action == action) & improved[after.parent])
            plans[parents.searchsorted(after.parent[own]), after.observation[own]] = best[own]
            for chunk in self._vectors_of(action, plans):
                vectors.append(chunk)
                actions.append(np.full(chunk.shape[1], action))
        self.vectors = np.ascontiguousarray(np.hstack(vectors, dtype=np.float32))
        self._actions = np.concatenate(actions)
        return float(gains.max())

    def _affordable(self, sample: Beliefs) -> float:
        """How many beliefs such as these can be held."""
        cells = self.dynamics.successors(sample).beliefs
        speed = 1 if cells.nnz < DENSE * np.prod(cells.shape) else 2.2
        work = cells.nnz / sample.shape[0] / speed
        return min(MOST_BELIEFS, MOST_WORK / work)

    def _gather(self, share: float, guided: float, random: np.random.Generator) -> None:
        """Beliefs that the vectors meet, and that a `guided` share of episodes meet by acting on the true state."""
        dynamics = self.dynamics
        knows = random.random(EPISODES) < guided
        rates = np.where(knows, random.uniform(0, 0.7, EPISODES), random.uniform(0, STRAY, EPISODES))

        def stray(actions: np.ndarray, states: np.ndarray) -> np.ndarray:
            actions = np.where(knows, self._known.argmax(axis=0)[states], actions)
            strays = random.random(EPISODES) < rates
            return np.where(strays, random.integers(dynamics.actions, size=EPISODES), actions)

        length = min(dynamics.horizon(0.05), 200)
        steps = list(dynamics.episodes(self.choose, EPISODES, length, random, stray))
        met = sparse.vstack([self._beliefs, *(step.beliefs for step in steps)], "csr")
        # The old ones are kept. Of the new, those come first that are met early and often.
        held = self._beliefs.shape[0]
        visits = [step.shares * dynamics.discount**step.time for step in steps]
        weights = np.concatenate([np.full(held, 1e9), *visits])
        first, which = distinct(met, 3)
        totals = np.bincount(which, weights) + 1e-300
        order = first[np.argsort(random.exponential(size=len(first)) / totals)]
        count = int(share * self._affordable(met[order[-50:]]))
        self._beliefs = met[order[: max(count, held + 100)]]

    def solve(self, random: np.random.Generator) -> Iterator[int]:
        """Yields the rounds done."""
        span = np.ptp(self.dynamics.rewards)
        for done in range(1, ROUNDS + 1):
            early = done < 3
            self._gather((done / ROUNDS) ** 1.5, 0.8 if early else 0.2, random)
            after = self._successors(self._beliefs)
            # The first rounds have few beliefs, and carry the values far for little.
            for _ in range(self.dynamics.horizon(0.05 if early else 0.35)):
                if self._back_up(after) < 1e-6 * span:
                    break
            yield done
