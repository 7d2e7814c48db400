"""Which column plays which role, by the names that people give them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_FROM = "source src from fromnode sourcenode"
_TO = "target dst dest destination to tonode targetnode"
_TIME = "timestamp createdat created creationdate datetime ts at when unixts unixtime epoch"
_USER = "user username userlogin member account handle login screenname"

# For each role: names that mean it, and names that do only if no column has one of those.
# A name also counts with "id" after it, and whatever its case, spaces and punctuation.
_NAMES: dict[str, dict[str, tuple[str, str]]] = {
    "follows": {
        "follower": (f"{_FROM} fromuser sourceuser actor subscriber sender rater", _USER),
        "followee": (
            f"{_TO} touser targetuser followed following follows followeduser friend owner "
            "recipient receiver rated",
            _USER,
        ),
        "time": (f"{_TIME} since followedat followedon followdate start startdate", "date"),
        "until": ("unfollowedat unfollowed unfollowdate endedat end enddate", ""),
    },
    "interactions": {
        "actor": (
            f"{_FROM} fromuser sourceuser sender reader consumer commenter liker voter rater",
            f"{_USER} follower author",
        ),
        "owner": (
            f"{_TO} touser targetuser recipient receiver producer postauthor postowner "
            "parentauthor rated",
            "followee author",
        ),
        "time": (f"{_TIME} sentat eventtime", "date"),
        "kind": ("type action eventtype interactiontype", "event interaction reaction"),
        "post": ("", "item"),
        "post_time": ("postat postedat postcreatedat postdate posttimestamp", ""),
        "id": ("eventid interactionid", ""),
    },
    "posts": {
        "author": ("poster postauthor", f"{_USER} owner owneruser actor sender from"),
        "time": (f"{_TIME} postedat publishedat published posttime", "date"),
        "post": ("", "id messageid statusid tweetid"),
        "text": ("body content", "message title"),
        "tags": ("tag hashtags", "topics topic labels category"),
    },
    "users": {
        "user": ("", f"id {_USER}"),
        "name": ("displayname", "fullname realname username screenname handle login"),
        "joined": ("joinedat joindate datejoined registered signupdate", "createdat creationdate"),
        "last_seen": ("lastseenat lastvisit lastactive lastaccessdate", "lastlogin"),
        "reads": ("postsread postsreadcount", ""),
        "bot": ("isbot", ""),
        "staff": ("isstaff", "admin isadmin moderator"),
        "deactivated": ("isdeactivated", "deleted isdeleted suspended disabled"),
    },
}

ROLES = {kind: tuple(roles) for kind, roles in _NAMES.items()}
_WORDS = {
    word
    for roles in _NAMES.values()
    for role, names in roles.items()
    for word in " ".join((role.replace("_", ""), *names)).split()
} | {"who", "whom", "node1", "node2", "weight", "rating"}


def plain(name: str) -> str:
    """A column's name without its case, spaces, punctuation and bracketed "(UTC)"."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"[\W_]+", "", re.sub(r"[\W_]utc\W*$", "", name))


def is_column_name(cell: str) -> bool:
    word = plain(cell)
    return word in _WORDS or word.removesuffix("id") in _WORDS


def candidates(
    kind: str, names: Sequence[str], given: Mapping[str, int | None]
) -> dict[str, list[int]]:
    """For each role, the columns that fit it best. `given` roles are settled already."""
    words = [plain(name) for name in names]
    found = {role: [] if column is None else [column] for role, column in given.items()}

    def claim(role: str, spellings: Sequence[str]) -> None:
        taken = {column for columns in found.values() for column in columns}
        columns = [at for at, word in enumerate(words) if word in spellings and at not in taken]
        if columns and role not in found:
            found[role] = columns

    for role in _NAMES[kind]:
        claim(role, [plain(role)])
        claim(role, [plain(role) + "id"])
    for role, (usual, _) in _NAMES[kind].items():
        claim(role, [name + end for name in usual.split() for end in ("", "id")])
    for role, (_, possible) in _NAMES[kind].items():
        for name in possible.split():
            claim(role, [name + "id"])
            claim(role, [name])
    return {role: found[role] for role in _NAMES[kind] if found.get(role)}


def missing_roles(kind: str, found: Mapping[str, object]) -> list[str]:
    required = {
        "follows": ["follower", "followee"],
        "interactions": ["actor", "post" if "post" in found else "owner"],
        "posts": ["author", "time"],
        "users": ["user"],
    }
    return [role for role in required[kind] if role not in found]
