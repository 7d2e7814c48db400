"""Simulated posts, each on the topic that its author cares for at the time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.loaders.simulator.members import Members, numbered
from delurk.loaders.simulator.vocabulary import COMMON_WORDS, TOPICS
from delurk.model.arrays import Ints
from delurk.model.batch import TEXT, event_table

_TOPIC_WORDS = 5  # in each text, beside one common word
_TAGGABLE = 3  # a topic's first words


@dataclass(frozen=True)
class Written:
    """Posts in time order."""

    ids: pa.Array
    author: Ints
    at: Ints
    topic: Ints


def draw_posts(members: Members, count: int, random: np.random.Generator) -> Written:
    rates = np.sqrt(members.fame) + 0.3 * members.appetite
    authors, times = members.draw_acts(count, rates, members.posts_from, members.end, random)
    order = np.argsort(times, kind="stable")
    authors, times = authors[order], times[order]
    return Written(numbered("p", count), authors, times, members.topic_at(authors, times))


def post_table(members: Members, posts: Written, random: np.random.Generator) -> pa.Table:
    count, per_topic = len(posts.at), len(next(iter(TOPICS.values())))
    words = pa.array([word for own in TOPICS.values() for word in own] + list(TOPICS), TEXT)

    def topic_words(among: int) -> Ints:
        return posts.topic * per_topic + random.integers(among, size=count)

    text = pc.binary_join_element_wise(
        pa.array(COMMON_WORDS, TEXT).take(random.integers(len(COMMON_WORDS), size=count)),
        *(words.take(topic_words(per_topic)) for _ in range(_TOPIC_WORDS)),
        pa.scalar(" ", TEXT),
    )
    tags = np.column_stack([len(TOPICS) * per_topic + posts.topic, topic_words(_TAGGABLE)])
    columns = {
        "author": members.ids.take(posts.author),
        "time": posts.at,
        "post": posts.ids,
        "text": text,
        "tags": pa.LargeListArray.from_arrays(np.arange(count + 1) * 2, words.take(tags.ravel())),
    }
    return event_table("posts", columns)
