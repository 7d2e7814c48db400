"""Q6: what lurkers read, who lurks on each topic, and how readers move between topics."""

import numpy as np
import pandas as pd

from delurk.analytics.lurking.ranked import Ranked
from delurk.analytics.studies.findings import Findings, share
from delurk.analytics.studies.moves import LURKERS, main_topics, topic_moves
from delurk.analytics.studies.setting import EVERYONE, TOP_SHARES, Setting
from delurk.analytics.studies.topic_model import SAMPLED_POSTS, fit_topics
from delurk.model.arrays import Ints
from delurk.model.errors import InputError, MissingDataError
from delurk.model.history import History
from delurk.model.lookup import display_names
from delurk.model.parallel import spread

_MOST_TOPICS = 50
_LISTED = 100  # lurkers of each topic


def topics(setting: Setting, count: int | None = None) -> Findings:
    if count is not None and not 2 <= count <= _MOST_TOPICS:
        raise InputError(f"--topics is {count}. It must be from 2 to {_MOST_TOPICS}.")
    history = setting.history
    in_period = history.posts.within(setting.period)
    model = fit_topics(in_period, count)
    count = len(model.weights)
    terms = model.top_terms(8)
    labels = [f"{number}. {', '.join(words[:2])}" for number, words in enumerate(terms, 1)]
    of_posts = model.topics_of(history.posts)
    # Where interactions stand in for follows, it is they that have topics.
    kind = setting.graph if len(history.follows) else "interactions"
    of_links = _link_topics(history, kind, of_posts, count)

    rankings = spread(
        "Ranking each topic", _rank, (setting, kind, of_posts, of_links), range(count)
    )
    overall = setting.rank_period(history)
    table = pd.DataFrame(
        {
            "topic": labels,
            "posts": np.bincount(of_posts[-len(in_period) :] + 1, minlength=count + 1)[1:],
            "users": [len(ranked) for ranked in rankings],
        }
    )
    for part in TOP_SHARES.values():
        shared = [np.isin(own.top(part), overall.top(part)).sum() for own in rankings]
        table[f"overlap_top_{part * 100:.0f}"] = [share(own, sum(shared)) for own in shared]
    table["terms"] = [", ".join(words) for words in terms]
    if not table["users"].any():
        raise MissingDataError(
            "Nobody reads the authors of the loaded posts. Load interactions or follows with them."
        )

    lurkers = pd.concat(
        (
            _listing(history, label, own.users[:_LISTED])
            for label, own in zip(labels, rankings, strict=True)
        ),
        ignore_index=True,
    )
    moves = topic_moves(setting, getattr(history, kind), of_links, labels)
    notes = [f"Topics are learned by LDA from the posts' {model.source}."]
    if model.sampled:
        notes.append(f"They come from a sample of {SAMPLED_POSTS:,} posts; every post gets one.")
    tables = {"topics": table, "lurkers": lurkers, "moves": moves}
    return Findings(_sentence(table, terms, moves), tables, notes)


def _link_topics(history: History, kind: str, of_posts: Ints, count: int) -> Ints:
    """For each follow or interaction, its post's topic, or else its author's main one."""
    of_authors = main_topics(history.posts.author, of_posts, len(history.users), count)
    if kind == "follows":
        return of_authors[history.follows.followee]
    known = np.append(of_posts, np.int16(-1))[history.post_rows]
    return np.where(known >= 0, known, of_authors[history.interactions.owner])


def _rank(shared: tuple[Setting, str, Ints, Ints], topic: int) -> Ranked:
    setting, kind, of_posts, of_links = shared
    history = setting.history
    events = {kind: getattr(history, kind)[of_links == topic]}
    return setting.rank_period(
        History(history.users, posts=history.posts[of_posts == topic], **events)
    )


def _listing(history: History, label: str, users: Ints) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "topic": label,
            "rank": np.arange(1, len(users) + 1),
            "user": history.users.id.take(users).to_pandas(),
            "name": display_names(history.users, users).to_pandas(),
        }
    )


def _sentence(table: pd.DataFrame, terms: list[list[str]], moves: pd.DataFrame) -> str:
    overlaps = table["overlap_top_25"]
    first = int(overlaps.fillna(table["users"]).argmax())
    sentence = f"The topic with the most top lurkers is “{', '.join(terms[first][:3])}”."
    changed = moves["users"].where(moves["from_topic"] != moves["to_topic"], 0)
    shares = changed.groupby(moves["group"]).sum() / moves.groupby("group")["users"].sum()
    if LURKERS in shares:
        sentence += (
            f" From one part of the period to the next, {shares[LURKERS]:.0%} of the lurkers who "
            f"keep reading change their main topic, against {shares[EVERYONE]:.0%} of all readers."
        )
    return sentence
