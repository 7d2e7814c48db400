"""A Discourse forum: its posts, replies, likes, and how much each member has read."""

from pydantic import Field

from delurk.loaders.crawl.guard import base_url
from delurk.loaders.crawl.neighbourhood import fatal
from delurk.loaders.crawl.network import Network, address
from delurk.loaders.crawl.options import Options
from delurk.loaders.crawl.paging import AT_LIMIT, Paged, read_pages
from delurk.loaders.exports.gather import Gatherer
from delurk.loaders.exports.markup import MAX_TEXT, plain_text
from delurk.loaders.exports.shapes import Millis, Shape, Text
from delurk.model.batch import Batch
from delurk.model.errors import InputError
from delurk.model.progress import task

RATES = [(50, 10.0), (200, 60.0)]
_PAGE, _REGULAR, _LIKE = 50, 1, 1
# The directory stops after a few pages, so other orders are tried for those beyond them.
_ORDERS = (
    ("posts_read", None),
    ("likes_given", None),
    ("days_visited", None),
    ("posts_read", "true"),
)
HOW = (
    "Crawled a Discourse forum. Topics and replies are posts. A reply and a like count as reading "
    f"the post that they are on. Of each post's text, the first {MAX_TEXT} characters are kept."
)


class _Post(Shape):
    id: int
    user_id: int | None = None
    username: Text | None = None
    created_at: Millis
    topic_id: int
    topic_title: Text | None = None
    post_number: int
    reply_to_post_number: int | None = None
    post_type: int = _REGULAR
    hidden: bool | None = None
    user_deleted: bool | None = None
    staff: bool | None = None
    cooked: Text | None = None
    raw: Text | None = None


class _Posts(Shape):
    latest_posts: list[_Post]


class _User(Shape):
    id: int
    username: Text
    admin: bool | None = None
    moderator: bool | None = None


class _Member(Shape):
    user: _User
    posts_read: int | None = Field(None, ge=0, lt=2**62)


class _Totals(Shape):
    total_rows_directory_items: int = 0


class _Directory(_Totals):  # older versions give the total at the top
    directory_items: list[_Member]
    meta: _Totals = _Totals()


class _Action(Shape):
    action_type: int
    created_at: Millis
    topic_id: int
    post_number: int
    user_id: int | None = None  # who wrote the post
    username: Text | None = None


class _Actions(Shape):
    user_actions: list[_Action]


class Forum:
    def __init__(self, network: Network, options: Options, url: str) -> None:
        self._network, self._limit, self._url = network, options.limit, base_url(url, "The URL")
        self._events, self._notes = Gatherer(), [HOW]
        self._since = 0  # likes older than the oldest post are left, if the posts were cut

    def batch(self) -> Batch:
        self._read_posts()
        self._read_directory()
        self._read_likes()
        return self._events.batch(f"discourse {self._url}", self._notes)

    def _meet(self, user: int, name: str | None, **facts: object) -> str:
        self._events.user(str(user), name=name, bot=user < 0 or None, **facts)
        return str(user)

    def _read_posts(self) -> None:
        windowed = False  # older versions give the ids in (before - 50, before], perhaps none

        def fetch(cursor: str | None) -> tuple[list[_Post], str | None]:
            nonlocal windowed
            url = address(self._url, "posts.json", before=cursor)
            posts = self._network.get(_Posts, url).latest_posts
            advance(len(posts))
            ids, before = [post.id for post in posts], int(cursor or 0)
            windowed |= before in ids
            before = before - _PAGE if windowed else min(ids, default=0)
            return posts, str(before) if before > 0 else None

        with task("Reading posts") as advance:
            paged = read_pages(fetch, lambda post: post.id, self._limit)
        if paged.error and paged.error.status in (401, 403):
            raise InputError(
                f"{self._url} shows its posts only to members. Name a variable that holds "
                "a valid API key with --token-env, and its user with --api-username."
            )
        if paged.error and (paged.error.passing or not paged.items):
            raise fatal(f"the posts of {self._url}", paged.error)
        if paged.cut:
            self._since = min((post.created_at for post in paged.items), default=0)
            reason = "that is the --limit" if paged.cut == AT_LIMIT else paged.cut
            self._notes.append(f"Read only the latest {len(paged.items):,} posts: {reason}.")
        for post in paged.items:
            self._add_post(post)

    def _add_post(self, post: _Post) -> None:
        events = self._events
        if post.user_id is None or post.hidden or post.user_deleted or post.post_type != _REGULAR:
            events.left_out["notices, and posts that are hidden or deleted"] += 1
            return
        author, time = self._meet(post.user_id, post.username, staff=post.staff), post.created_at
        title = post.topic_title if post.post_number == 1 else None
        text = plain_text(post.cooked or post.raw or "", title)
        events.add("posts", author=author, time=time, post=_key(post), text=text or None)
        if post.post_number > 1:
            parent = f"{post.topic_id}/{post.reply_to_post_number or 1}"
            reply = f"reply:{post.id}"
            events.add("interactions", actor=author, time=time, kind="reply", post=parent, id=reply)

    def _read_directory(self) -> None:
        listed: set[int] = set()
        total = 0

        def fetch(cursor: str | None) -> tuple[list[_Member], str | None]:
            nonlocal total
            query = {"period": "all", "order": order, "asc": ascending, "page": cursor or 0}
            page = self._network.get(
                _Directory, address(self._url, "directory_items.json", **query)
            )
            total = page.meta.total_rows_directory_items or page.total_rows_directory_items
            advance(len(page.directory_items))
            following = int(cursor or 0) + 1
            more = page.directory_items and following * _PAGE < total
            return page.directory_items, str(following) if more else None

        with task("Reading the directory") as advance:
            for order, ascending in _ORDERS:  # noqa: B007 (`fetch` reads them)
                paged = read_pages(fetch, lambda member: member.user.id, self._limit)
                for member in paged.items:
                    user = member.user
                    staff = user.admin or user.moderator or None
                    self._meet(user.id, user.username, reads=member.posts_read, staff=staff)
                    listed.add(user.id)
                if not paged.items or len(listed) >= total:
                    break
        if not listed and paged.error:
            self._notes.append(
                f"The forum withheld its directory ({paged.error}), so there are no reading "
                "counts, and members who never post are missing, with their likes."
            )
        elif len(listed) < total:
            self._notes.append(
                f"The directory showed {len(listed):,} of {total:,} members. The rest have no "
                "reading counts, and those of them who never post are missing, with their likes."
            )

    def _read_likes(self) -> None:
        users = self._events.users
        ids = {facts["name"]: user for user, facts in users.items() if "name" in facts}
        names = [name for name, user in ids.items() if "bot" not in users[user]]
        hidden = cut = 0
        answers = self._network.each("Reading likes", self._likes, names)
        for likes, name in zip(answers, names, strict=True):
            is_hidden = bool(likes.error and likes.error.status in (403, 404))
            hidden, cut = hidden + is_hidden, cut + bool(likes.cut and not is_hidden)
            for like in likes.items:
                owner = ids.get(like.username)
                if like.user_id is not None:
                    owner = self._meet(like.user_id, like.username)
                read = {"owner": owner, "post": _key(like), "id": f"like:{_key(like)}"}
                self._events.add(
                    "interactions", **read, actor=ids[name], time=like.created_at, kind="like"
                )
        if hidden:
            self._notes.append(f"Members whose likes the forum withheld: {hidden:,}.")
        if cut:
            self._notes.append(f"Members whose likes could be read only in part: {cut:,}.")

    def _likes(self, name: str) -> Paged[_Action]:
        def fetch(cursor: str | None) -> tuple[list[_Action], str | None]:
            offset = int(cursor or 0)
            url = address(
                self._url, "user_actions.json", username=name, filter=_LIKE, offset=offset
            )
            page = self._network.get(_Actions, url).user_actions
            recent = [action for action in page if action.created_at >= self._since]
            more = len(recent) >= 30  # a full page
            likes = [action for action in recent if action.action_type == _LIKE]
            return likes, str(offset + len(page)) if more else None

        return read_pages(fetch, _key, self._limit)


def _key(post: _Post | _Action) -> str:
    """Replies and likes name a post by its place, so that is its id."""
    return f"{post.topic_id}/{post.post_number}"
