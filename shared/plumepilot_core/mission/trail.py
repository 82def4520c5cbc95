"""Following one trail of odor: a tracker, with the stand-off and the check on the sensor round it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from plumepilot_core.mission.stand_off import FreeLengths, safer_heading
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_core.sensing.stuck_gas import StuckGas
from plumepilot_core.source.plume_fit import PlumeFit
from plumepilot_core.trackers.tracker import Move


class Stepping(Protocol):
    """A `Tracker`, or a user's own."""

    inputs: list[float] | None  # of its rules, at the last step

    def step(self, concentration: float, wind: Sequence[float], pose: Sequence[float]) -> Move: ...


class Trail:
    """`new_fit` gives None if there is no stand-off. Both it and `new_tracker` are called again to start afresh."""

    def __init__(
        self,
        new_tracker: Callable[[], Stepping],
        new_fit: Callable[[], PlumeFit | None],
        stand_off: float,
        stuck: StuckGas,
    ) -> None:
        self._new_tracker = new_tracker
        self._new_fit = new_fit
        self._stand_off = stand_off
        self._stuck = stuck
        self.inputs: list[float] | None = None  # of the tracker's rules, at the last step
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._tracker = self._new_tracker()
        self._fit = self._new_fit()
        self._waiting: Move | None = None  # a declaration that waits for the sensor to bear it out

    def step(self, sample: Sample, concentration: float, free_lengths: FreeLengths | None = None) -> Move:
        """The next move along the trail, and the source once it is known."""
        move = self._tracker.step(concentration, sample.wind, sample.pose)
        self.inputs = self._tracker.inputs
        if self._fit:
            move = self._standing_off(self._fit, move, sample, free_lengths)
        return self._checked(move, concentration)

    def _standing_off(self, fit: PlumeFit, wanted: Move, sample: Sample, free_lengths: FreeLengths | None) -> Move:
        """The tracker is kept from passing the source, so the fit declares in its place."""
        fit.observe(sample)
        heading = safer_heading(wanted, fit, self._stand_off, free_lengths)
        if estimate := fit.estimate():
            return Move(heading, wanted.length, estimate.place, estimate.uncertainty)
        return Move(heading, wanted.length)

    def _checked(self, move: Move, concentration: float) -> Move:
        """The same move, with no declaration that rests on a stuck sensor."""
        claim = move if move.source else self._waiting
        self._waiting = None
        if not claim or not claim.source:
            return move
        if not self._stuck.now and self._stuck.bears_out(claim.source):
            return replace(claim, heading=move.heading, length=move.length)
        if self._stuck.now or concentration > CLEAN:
            self._waiting = claim
        else:
            self._start_afresh()  # the sensor works again, and what was learnt from it meanwhile is false
        return Move(move.heading, move.length)
