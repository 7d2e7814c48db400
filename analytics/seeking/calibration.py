"""Turns the trees' scores into chances that fit the latest periods of the calendar."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from delurk.analytics.seeking.examples import SHORTLIST, Cut, Examples, sample_by
from delurk.analytics.seeking.features import Outlook
from delurk.analytics.seeking.model import Model, answer_inputs, appeal_of, choice_inputs
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.reach import Reach
from delurk.analytics.seeking.trees import Trees
from delurk.model import progress
from delurk.model.arrays import Floats, Ints
from delurk.model.errors import MissingDataError
from delurk.model.history import Follows

_PERIODS = range(3, 9)  # the fewest that hold enough follows
_ENOUGH_FOLLOWED = 150
_FADING = 0.7  # a period weighs this much of the next
_TARGETS = 300  # per period
_TOP = 10
_LOWER_WEIGHT = 0.1  # the top of a list is what people read, so it counts most
_FEWEST_FOLLOWED = 5
_RIDGE = 3


def calibrated(
    network: Network,
    growth: Follows,
    choice: Trees,
    answer: Trees,
    answer_start: float,
    horizon: int,
    thinning: float,
) -> Model:
    random, end = np.random.default_rng(0), int(growth.at[-1]) + 1
    choices: list[Examples] = []
    answers: list[Examples] = []
    with progress.task("Calibrating the model"):
        for age in range(_PERIODS[-1]):
            until = end - age * horizon
            is_enough = age in _PERIODS and _followed(choices) >= _ENOUGH_FOLLOWED
            if is_enough or until - horizon <= growth.at[0]:
                break
            cut = Cut(network, growth, until - horizon, until + horizon)
            for target, count in zip(*_targets(cut, _TARGETS * thinning, random), strict=True):
                outlook, weight = cut.outlook(int(target)), count * _FADING**age
                choices.append(_ranked(cut, outlook, choice, until, weight))
                # What was done in the last period may yet be answered.
                if age and (found := cut.answers(outlook, until, horizon, random)):
                    inputs = answer_inputs(outlook, found.rows, answer.scores(found.rows))
                    answers.append(replace(found, rows=inputs, weight=found.weight * weight))
            del cut
    if _followed(choices) < _FEWEST_FOLLOWED:
        raise MissingDataError("too few follows were made of late to calibrate it")
    # With little to go on, the scores keep their own scale, and the answers their own level too.
    return Model(
        choice,
        _logistic(choices, np.array([0.0, 1, 0, 0, 0]), level_ridge=0),
        answer,
        _logistic(answers, np.array([answer_start, 1, 0, 0, 0, 0]), level_ridge=0.3),
    )


def _followed(parts: list[Examples]) -> int:
    return sum(int(part.followed.sum()) for part in parts)


def _targets(cut: Cut, most: float, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Of all kinds, those who go on to follow nobody too; the busy more often, weighing less."""
    size = np.sqrt(cut.scene.pace[cut.linked, 0] + 0.1, dtype=float)
    # Users with hardly a followee are the many, and must not drown those whom people ask about.
    importance = np.minimum((cut.graph.followees.sizes[cut.linked] + 1) / 11, 1) ** 2
    size *= np.sqrt(importance) * np.where(cut.later.followees.sizes[cut.linked], 5, 1)
    drawn, stands_for = sample_by(random, size * most / (size.sum() or 1))
    return cut.linked[drawn], stands_for * importance[drawn]


def _ranked(cut: Cut, outlook: Outlook, choice: Trees, until: int, weight: float) -> Examples:
    users = outlook.nearest(Reach(outlook.habits).users, SHORTLIST // 2)[0]
    appeal = appeal_of(choice, outlook.standing(users))
    order = np.argsort(-appeal, kind="stable")
    return Examples(
        choice_inputs(outlook, appeal[order]),
        cut.followed_at(outlook.habits.user, users[order]) < until,
        np.where(np.arange(len(users)) < _TOP, 1, _LOWER_WEIGHT) * weight,
    )


def _logistic(parts: list[Examples], prior: Floats, level_ridge: float) -> Floats:
    """Logistic regression that is drawn towards `prior`, where scikit-learn's knows only zero."""
    if not _followed(parts):
        return prior
    found = Examples.concat(parts)
    weight = found.weight * found.followed.sum() / found.weight[found.followed].sum()
    ridge = np.append(level_ridge, np.full(len(prior) - 1, _RIDGE))

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, shift = found.rows @ weights, weights - prior
        value = weight @ (np.logaddexp(0, odds) - found.followed * odds) + ridge @ shift**2 / 2
        return value, (weight * (expit(odds) - found.followed)) @ found.rows + ridge * shift

    best: Floats = minimize(
        loss,
        prior,
        jac=True,
        bounds=[(None, None), (0.1, None), *[(None, None)] * (len(prior) - 2)],
    ).x  # a higher score always means a higher chance
    return best
