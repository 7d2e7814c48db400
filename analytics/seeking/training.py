"""Fits the learned model on a network's own past. The sample is bounded, however large that is."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from delurk.analytics.seeking.calibration import calibrated
from delurk.analytics.seeking.examples import Cut, Examples, sample_by
from delurk.analytics.seeking.growth import is_growth
from delurk.analytics.seeking.model import Model, walk_appeal
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.trees import Trees, scale_of
from delurk.model import progress
from delurk.model.arrays import Floats
from delurk.model.errors import MissingDataError
from delurk.model.history import Follows
from delurk.model.times import DAY, NO_TIME

_SLICES = 9  # each a tenth of the follows, and half of it shared with the next
_FADING = 0.75  # a slice weighs this much of the next
_TARGETS = 300  # per slice
_LINKS_FOR_FULL_SAMPLE = 500_000  # beyond this, each target costs more, so fewer are taken
_LINKS_FOR_ALL_SLICES = 2_000_000  # and beyond this, so does each slice
_FEWEST_LINKS = 1_000
_FEWEST_FOLLOWED = 30


class _Lessons:
    """The examples from all slices."""

    def __init__(self, horizon: int, targets: float) -> None:
        self.horizon, self.targets, self.random = horizon, targets, np.random.default_rng(0)
        self.choices: list[Examples] = []  # one for each target in each slice
        self.importance: list[float] = []
        self.answers: list[Examples] = []

    def study(self, cut: Cut, until: int, acted: int, weight: float) -> None:
        """Choices count up to `until`, and answers to the links made up to `acted`."""
        made = cut.later.links.follower[cut.later.links.at < until]
        is_active = cut.graph.marks(made)[cut.linked]
        size = np.sqrt(cut.graph.degrees[cut.linked])
        # Only those who follow someone teach a choice, but answers need the idle too.
        for chosen, wanted in ((is_active, self.targets), (~is_active, self.targets / 3)):
            odds = size[chosen] * wanted / (size[chosen].sum() or 1)
            drawn, stands_for = sample_by(self.random, odds)
            for target, count in zip(cut.linked[chosen][drawn].tolist(), stands_for, strict=True):
                outlook = cut.outlook(target)
                if answers := cut.answers(outlook, acted, self.horizon, self.random):
                    self.answers.append(replace(answers, weight=answers.weight * count * weight))
                if (
                    chosen is is_active
                    and (found := cut.choices(outlook, until, self.random)).followed.any()
                ):
                    # Few followees say little, and one busy target must not drown the others.
                    known = min(len(outlook.habits.followees) + 1, 10) / 10
                    self.choices.append(found)
                    self.importance.append(
                        weight * known / found.weight[found.followed].sum() ** 0.75
                    )


def fit_model(network: Network, horizon: int) -> Model:
    """Raises MissingDataError, with the reason, where the past can't teach it."""
    growth = _growth_of(network, horizon)
    thinning = min(1, max(0.12, (_LINKS_FOR_FULL_SAMPLE / len(network.spells)) ** 0.5))
    ages = range(0, _SLICES, 1 if len(network.spells) <= _LINKS_FOR_ALL_SLICES else 3)
    lessons, end = _Lessons(horizon, _TARGETS * thinning * ages.step), int(growth.at[-1]) + 1
    bounds = [end, *(int(growth.at[len(growth) * (20 - n) // 20]) for n in range(1, _SLICES + 2))]
    with progress.task("Learning from the community's past", len(ages)) as advance:
        for age in ages:
            until, middle, moment = bounds[age : age + 3]
            # What was done less than a period ago may yet be answered.
            acted = min(middle if age else until, end - horizon)
            if growth.at[0] < moment < until:
                seen = max(until, acted + horizon)
                lessons.study(Cut(network, growth, moment, seen), until, acted, _FADING**age)
            advance(1)
    for examples in (lessons.choices, lessons.answers):
        if sum(part.followed.sum() for part in examples) < _FEWEST_FOLLOWED:
            raise MissingDataError("too few past follows came about by a pattern to learn from")
    choice = _fit_choice(lessons)
    answer, start = _fit_answer(Examples.concat(lessons.answers))
    return calibrated(network, growth, choice, answer, start, horizon, thinning)


def _growth_of(network: Network, horizon: int) -> Follows:
    spells = network.spells
    if spells.span() is None:
        raise MissingDataError("the data has no times")
    crawled = (network.users.crawled != NO_TIME) | ~network.coverage.whole
    if crawled.any() and (crawled[spells.follower] | crawled[spells.followee]).mean() > 0.1:
        raise MissingDataError(
            "the data is a crawled neighbourhood, where its chances are untested"
        )
    growth = spells[is_growth(spells.at)]
    if len(growth) < _FEWEST_LINKS:
        raise MissingDataError(
            f"it needs {_FEWEST_LINKS:,} dated links, and there are {len(growth):,}"
        )
    days, needed = (growth.at[-1] - growth.at[0]) // DAY, 2 * horizon // DAY
    if days < needed:
        raise MissingDataError(f"it needs {needed} days of history, and there are {days}")
    return growth


def _fit_choice(lessons: _Lessons) -> Trees:
    """A softmax over each target's candidates, so that all the trees' effort goes into order."""
    found = Examples.concat(lessons.choices)
    target = np.repeat(np.arange(len(lessons.choices)), [len(p.weight) for p in lessons.choices])
    follows = np.bincount(target, found.followed * found.weight)
    weight = found.weight * np.array(lessons.importance)[target]
    weight *= found.followed.sum() / weight[found.followed].sum() / 4  # sets the ridge's strength
    scale = scale_of(found.rows[found.followed])
    start = walk_appeal(found.rows, scale)

    def slopes(scores: Floats) -> tuple[Floats, Floats]:
        appeal = np.exp(start + scores)
        expected = appeal * (follows / np.bincount(target, appeal * found.weight))[target]
        return (found.followed - expected) * weight, expected * weight

    return Trees.fit(found.rows, scale, slopes)


def _fit_answer(found: Examples) -> tuple[Trees, float]:
    weight = found.weight * found.followed.sum() / found.weight[found.followed].sum()
    start = float(logit(min(np.average(found.followed, weights=weight), 0.5)))

    def slopes(scores: Floats) -> tuple[Floats, Floats]:
        chance = expit(start + scores)
        return (found.followed - chance) * weight, chance * (1 - chance) * weight

    return Trees.fit(found.rows, scale_of(found.rows[found.followed]), slopes), start
