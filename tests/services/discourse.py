"""A Discourse forum. Its users are numbered, and user 7 is named u7."""

from delurk.model.times import DAY, to_datetime
from tests.services.serving import Crawled

DENIED = 403, {"errors": ["You are not permitted to view the requested resource."]}


def day(number):
    return to_datetime((20_000 + number) * DAY).isoformat()


class FakeForum:
    def __init__(self, serve, members):
        self.server = serve(self._answer)
        self.reads = {user: 10 * user for user in range(1, members + 1)}
        self.posts, self.likes, self.hidden = {}, [], set()
        self.old_paging, self.directory, self.key, self.last_page = False, True, None, 10

    def crawl(self, after=None, **options):
        return Crawled("discourse", self.server.url, after, **options)

    def post(self, user, topic, id=None, **fields):
        id = id or max(self.posts, default=0) + 1
        self.posts[id] = {
            "id": id,
            "user_id": user,
            "username": f"u{user}",
            "created_at": day(id),
            "topic_id": topic,
            "topic_title": f"Topic {topic}",
            "post_number": 1 + sum(post["topic_id"] == topic for post in self.posts.values()),
            "cooked": "<p>Tea &amp; cake</p>",
            **fields,
        }
        return self.posts[id]

    def _answer(self, request):
        if self.key and request.headers.get("Api-Key") != self.key:
            return DENIED
        if request.path == "/posts.json":
            before = int(request["before"] or max(self.posts) + (not self.old_paging))
            ids = range(before, before - 50, -1) if self.old_paging else range(before - 1, 0, -1)
            return 200, {"latest_posts": [self.posts[id] for id in ids if id in self.posts][:50]}
        if request.path == "/directory_items.json":
            return self._directory(request) if self.directory else DENIED
        user, offset = int(request["username"][1:]), int(request["offset"])
        if user in self.hidden:
            return 404, {}
        likes = [post | {"action_type": 1} for actor, post in self.likes[::-1] if actor == user]
        return 200, {"user_actions": likes[offset : offset + 30]}

    def _directory(self, request):
        page = int(request["page"])
        if page > self.last_page:
            return 400, {}
        users = sorted(self.reads, key=self.reads.get, reverse=not request["asc"])
        items = [
            {"posts_read": self.reads[user], "user": {"id": user, "username": f"u{user}"}}
            for user in users[50 * page : 50 * page + 50]
        ]
        return 200, {"directory_items": items, "meta": {"total_rows_directory_items": len(users)}}
