"""A Slack workspace's export."""

import html
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from pydantic import Field

from delurk.loaders.exports.chat import DIRECT, HOW, NOTICES, Channel, Said
from delurk.loaders.exports.files import Member, members, reading
from delurk.loaders.exports.gather import Gatherer
from delurk.loaders.exports.jsonstream import JsonStream
from delurk.loaders.exports.shapes import Id, Millis, S, Shape, Text, shaped
from delurk.model.batch import Batch
from delurk.model.errors import InputError
from delurk.model.progress import Advance

_ROSTERS = ("users.json", "org_users.json")
_DIRECT_LISTS = ("dms.json", "mpims.json")
_LISTS = ("channels.json", "groups.json", *_DIRECT_LISTS)
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SPOKEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_LINK = re.compile(r"<(?:[^<>|@][^<>|]*\|([^<>]*)|[^<>]*)>")  # only a link's label is words
_SLACKBOT = "USLACKBOT"


class _Profile(Shape):
    display_name: Text | None = None
    real_name: Text | None = None


class _User(Shape):
    id: Id
    name: Text | None = None
    real_name: Text | None = None
    profile: _Profile = _Profile()
    deleted: bool | None = None
    is_bot: bool | None = None
    is_admin: bool | None = None
    is_owner: bool | None = None


class _Channel(Shape):
    id: Id
    name: Text | None = None
    is_private: bool | None = None
    members: list[Id] | None = None


class _Reaction(Shape):
    name: Text
    users: list[Id] | None = None
    count: int = 0


class _Root(Shape):
    user: str | None = None


class _Message(Shape):
    ts: Id
    time: Millis = Field(alias="ts")
    subtype: str | None = None
    user: Text | None = None
    bot_id: Text | None = None
    username: Text | None = None
    text: Text | None = None
    thread_ts: Id | None = None
    thread_time: Millis | None = Field(None, alias="thread_ts")
    parent_user_id: Text | None = None
    root: _Root | None = None
    reactions: list[_Reaction] | None = None


def read(path: Path) -> Batch:
    events = Gatherer()
    channels: dict[PurePosixPath, Channel] = {}
    with members(path) as found:
        lists = [file for file in found if file.name in _ROSTERS + _LISTS]
        days = [file for file in found if _DAY.fullmatch(file.name)]
        if not lists:
            raise InputError(
                f"{path} holds no users.json or channels.json. Give Slack's whole export: "
                "its zip, or the folder that it unpacks to."
            )
        with reading(path, lists + days) as advance:
            for file in lists:
                if file.name in _ROSTERS:
                    _read_roster(events, file, advance)
                else:
                    channels |= _read_channels(events, file, advance)
            read_from: set[Channel] = set()
            deleted: set[str] = set()
            for file in days:
                folder = PurePosixPath(normalize("NFC", str(file.path.parent)))
                # A folder that no list names may be private, so it is treated as such.
                channel = channels.get(folder) or Channel(folder.name, folder.name, private=True)
                read_from.add(channel)
                for message in _each(_Message, file, advance):
                    _add(events, channel, message, deleted)
    notes = [f"Read a Slack export (channels with messages: {len(read_from):,}).", HOW]
    if any(channel.private and not channel.direct for channel in read_from):
        notes.append("Of private channels, and any not in channels.json, no text or name is kept.")
    return events.batch(path.resolve().name, notes)


def _each(shape: type[S], file: Member, advance: Advance) -> Iterator[S]:
    stream = JsonStream(file, advance)
    for item in stream.items():
        yield shaped(shape, item, stream.where, "Load the export as Slack made it.")
    stream.finish()


def _read_roster(events: Gatherer, file: Member, advance: Advance) -> None:
    for user in _each(_User, file, advance):
        events.user(
            user.id,
            name=user.profile.display_name or user.profile.real_name or user.real_name or user.name,
            bot=user.is_bot or user.id == _SLACKBOT,
            staff=bool(user.is_admin or user.is_owner),
            deactivated=bool(user.deleted),
        )


def _read_channels(
    events: Gatherer, file: Member, advance: Advance
) -> dict[PurePosixPath, Channel]:
    """The channels of one list, by the folder that holds their messages."""
    folders = {}
    for listed in _each(_Channel, file, advance):
        name = listed.name or listed.id
        private = file.name != "channels.json" or bool(listed.is_private)
        channel = Channel(listed.id, name, private, direct=file.name in _DIRECT_LISTS)
        for folder in (listed.id, name):
            folders[PurePosixPath(normalize("NFC", str(file.path.parent / folder)))] = channel
        for member in () if channel.direct else listed.members or ():
            events.user(member)
    return folders


def _add(events: Gatherer, channel: Channel, message: _Message, deleted: set[str]) -> None:
    post, author = f"{channel.id}/{message.ts}", message.user or message.bot_id
    if channel.direct:
        events.left_out[DIRECT] += 1
    elif message.subtype == "tombstone":
        deleted.add(post)
        events.left_out["deleted messages"] += 1
    elif message.subtype not in _SPOKEN or not author:
        events.left_out[NOTICES] += 1
        events.left_out["reactions to notices"] += sum(
            len(reaction.users or ()) for reaction in message.reactions or ()
        )
    else:
        if not message.user or author == _SLACKBOT:
            events.user(author, name=message.username or None, bot=True)
        said = Said(events, post, author, message.time)
        said.post(channel, " ".join(html.unescape(_LINK.sub(r"\1", message.text or "")).split()))
        if message.thread_ts not in (None, message.ts):
            root = f"{channel.id}/{message.thread_ts}"
            if root in deleted:
                events.left_out["on a deleted message"] += 1
            else:
                owner = message.parent_user_id or (message.root or _Root()).user
                said.reply(root, owner or None, message.thread_time)
        for reaction in message.reactions or ():
            said.reaction(reaction.name, reaction.users or (), reaction.count)
