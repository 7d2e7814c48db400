"""The calibration table: do as many follows come about as the figures foretold?"""

from pathlib import Path

import numpy as np
import pandas as pd

from delurk.analytics.seeking.evaluation import RESCORED
from delurk.analytics.seeking.examples import sample
from delurk.analytics.seeking.graph import Lists, find_sorted
from delurk.analytics.seeking.growth import is_growth
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.learned import Learned, learn
from delurk.analytics.seeking.network import Network, followees_in
from delurk.analytics.seeking.protocols import FEWEST_LINKS
from delurk.analytics.seeking.reach import Reach, best_first
from delurk.model.arrays import Floats
from delurk.model.errors import MissingDataError
from delurk.model.parallel import spread
from delurk.model.times import day_start, show_time
from delurk.model.windows import Window

PERIODS = 3
_TOP = 10
_BANDS = (0, 0.01, 0.03, 0.1, 0.3, 0.8, 1)
_MODELS = ("learned", "paper")


def calibration_table(
    network: Network, horizon: int, most: int, random: np.random.Generator, folder: Path | None
) -> pd.DataFrame:
    """Each of the last periods is foretold by a model that was fitted on what came before it.

    The pairs are each target's top ten. Targets who go on to follow nobody count too.
    """
    growth = network.spells[is_growth(network.spells.at)]
    if not len(growth):
        raise MissingDataError("the follows have no times of their own")
    end, periods = int(growth.at[-1]) + 1, {}
    for since in range(end - PERIODS * horizon, end, horizon):
        known = network.before(since)
        learned = learn(known, horizon, folder)
        if isinstance(learned, str):
            raise MissingDataError(f"before {show_time(day_start(since))}, {learned}")
        later = followees_in(growth.within(Window(since, since + horizon)), len(network.users))
        eligible = (known.graph.followees.sizes >= FEWEST_LINKS) & network.coverage.whole
        targets = sample(random, np.flatnonzero(eligible), most)[0].tolist()
        found = spread("Checking the chances", _top_tens, (learned, later), targets)
        periods[f"from {show_time(day_start(since))}"] = np.dstack([np.empty((2, 2, 0)), *found])
        del known, learned

    rows = []
    for number, model in enumerate(_MODELS):
        pooled = np.dstack(list(periods.values()))[number]
        bands = np.searchsorted(_BANDS[1:-1], pooled[0])
        groups = {name: pairs[number] for name, pairs in periods.items()} | {"all": pooled}
        for band in np.unique(bands):
            groups[f"rated {_BANDS[band]:.0%} to {_BANDS[band + 1]:.0%}"] = pooled[:, bands == band]
        rows += [
            (model, name, pairs.shape[1], *pairs.sum(axis=1)) for name, pairs in groups.items()
        ]
    table = pd.DataFrame(rows, columns=["model", "group", "pairs", "predicted", "real"])
    table["ratio"] = table["predicted"] / table["real"].where(table["real"] > 0)
    return table.astype({"real": int})


def _top_tens(shared: tuple[Learned, Lists], target: int) -> Floats:
    """By model: the figures of its best candidates, and whether each was followed."""
    learned, later = shared
    reach = Reach(Habits(learned.scene.graph, target))
    outlook = learned.outlook(reach.habits)
    near = outlook.nearest(reach.users, RESCORED)[0]
    found = []
    for users, figures in (
        (near, learned.model.waiting(outlook, near)),
        (reach.users, reach.scores()),
    ):
        best = best_first(figures, _TOP)
        found.append([figures[best], find_sorted(users[best], later.of(target)[0])[0]])
    return np.array(found, dtype=float)
