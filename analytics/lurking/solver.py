"""Finds the scores that a step, followed by division by the sum, leaves as they are.

Plain repetition may oscillate for ever, so the old and the new scores are averaged. There can be
several fixed points, and the ranking is the one that this averaging reaches from the start.
Extrapolation would as soon jump to another, so it only shortens the last stretch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from delurk.model.arrays import Floats
from delurk.model.errors import DelurkError

Step: TypeAlias = Callable[[Floats], Floats]

# These three bound each score's relative change, and so the L1 residual too.
TOLERANCE = 1e-9
_NEAR = 0.1  # in one step, before extrapolation is tried
_TRUSTED = 0.3  # over a whole extrapolation

MAX_STEPS = 50_000
_PATIENCE = 2_000  # steps after which averaging gets more cautious
_MEMORY, _TRIES = 6, 40  # steps that an extrapolation draws on, and may take
_RIDGE = 1 + 1e-10 * np.eye(_MEMORY)  # keeps nearly parallel changes solvable
_ONES = np.ones(_MEMORY)


@dataclass(frozen=True)
class Solution:
    scores: Floats
    steps: int
    residual: float  # L1


def fixed_point(step: Step, start: Floats) -> Solution:
    """`start` and every step must be positive."""
    state, scores, near = _State(step, len(start)), start, _NEAR
    while state.steps < MAX_STEPS:
        state.step_from(scores)
        scores = scores + state.change * (0.5 / (1 + state.steps // _PATIENCE))
        if TOLERANCE < state.moved <= near:
            near = state.moved / 4
            state.extrapolate(scores)
        if state.moved <= TOLERANCE:
            return Solution(state.stepped, state.steps, float(np.abs(state.change).sum()))
    raise DelurkError(
        f"The scores did not converge in {state.steps:,} steps. Try a lower --damping."
    )


class _State:
    """The latest step: its result, its change, and the most that a score `moved`, relatively."""

    def __init__(self, step: Step, size: int) -> None:
        self._step = step
        self.steps, self.moved = 0, np.inf
        self.stepped, self.change, self._scratch = np.empty((3, size))

    def step_from(self, scores: Floats) -> None:
        self.steps += 1
        self.stepped = self._step(scores)
        self.stepped *= 1 / self.stepped.sum()
        np.subtract(self.stepped, scores, out=self.change)
        self.moved = self._distance(scores, self.stepped)

    def extrapolate(self, anchor: Floats) -> None:
        """Anderson acceleration: steps from the mix of the latest results whose changes cancel
        best. It gives up when that strays from `anchor`."""
        results, changes = np.empty((2, _MEMORY, len(anchor)))
        products = np.zeros((_MEMORY, _MEMORY))
        for count in range(_TRIES):
            slot, known = count % _MEMORY, min(count + 1, _MEMORY)
            results[slot], changes[slot] = self.stepped, self.change
            products[slot, :known] = products[:known, slot] = changes[:known] @ self.change
            mix = np.linalg.solve((products * _RIDGE)[:known, :known], _ONES[:known])
            scores = (mix / mix.sum()) @ results[:known] if count else anchor
            if not self._distance(scores, anchor) <= _TRUSTED:
                return
            self.step_from(scores)
            if self.moved <= TOLERANCE:
                return

    def _distance(self, scores: Floats, reference: Floats) -> float:
        ratios = np.divide(scores, reference, out=self._scratch)
        return float(max(ratios.max() - 1, 1 - ratios.min()))
