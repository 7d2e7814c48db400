"""DiscordChatExporter's JSON: one file for each channel or thread."""

from pathlib import Path

from pydantic import Field

from delurk.loaders.exports.chat import DIRECT, HOW, NOTICES, UNNAMED, Channel, Said
from delurk.loaders.exports.files import Member, members, reading
from delurk.loaders.exports.gather import Gatherer
from delurk.loaders.exports.jsonstream import JsonStream
from delurk.loaders.exports.shapes import Id, Millis, Shape, Text, shaped
from delurk.model.batch import Batch
from delurk.model.errors import InputError
from delurk.model.progress import Advance

_REMEDY = "Export it with DiscordChatExporter, in the JSON format."


class _User(Shape):
    id: Id
    name: Text | None = None
    nickname: Text | None = None
    bot: bool | None = Field(None, alias="isBot")


class _Channel(Shape):
    id: Id
    type: str = ""
    name: Text
    category: Text | None = None


class _Emoji(Shape):
    id: Text | None = None
    name: Text | None = None


class _Reaction(Shape):
    emoji: _Emoji
    count: int = 0
    users: list[_User] = Field(default_factory=list)


class _Reference(Shape):
    type: str | None = None
    message: Text | None = Field(None, alias="messageId")


class _Message(Shape):
    id: Id
    type: str
    timestamp: Millis
    content: Text | None = None
    author: _User
    reference: _Reference | None = None
    reactions: list[_Reaction] = Field(default_factory=list)
    mentions: list[_User] = Field(default_factory=list)


def read(path: Path) -> Batch:
    events = Gatherer()
    with members(path) as found:
        files = [file for file in found if file.name.endswith(".json")]
        with reading(path, files) as advance:
            channels = sum(_read_file(events, file, advance) for file in files)
    if not channels:
        raise InputError(f"{path} holds no export of a Discord channel. {_REMEDY}")
    events.left_out["JSON files that are not a channel's export"] += len(files) - channels
    notes = [
        f"Read a Discord export (channel files: {channels:,}). It has no roster, so members who "
        "never write or react are missing.",
        HOW,
    ]
    if events.left_out[UNNAMED]:
        notes.append("Export again with a current DiscordChatExporter, which names who reacted.")
    return events.batch(path.resolve().name, notes)


def _read_file(events: Gatherer, file: Member, advance: Advance) -> bool:
    """False if it is other JSON, such as a sticker saved beside the export."""
    stream = JsonStream(file, advance)
    if stream.peek() == "[":
        return False
    listed = None
    for key in stream.keys():  # noqa: SIM118 (it is no dict)
        if key == "channel":
            listed = shaped(_Channel, stream.value(), stream.where, _REMEDY)
        elif key == "messages" and listed:
            for item in stream.items():
                _add(events, listed, shaped(_Message, item, stream.where, _REMEDY))
        elif key == "messages":
            raise InputError(f"{stream.where}: no channel comes before the messages. {_REMEDY}")
        else:
            stream.value()
    stream.finish()
    return listed is not None


def _add(events: Gatherer, listed: _Channel, message: _Message) -> None:
    if listed.type.startswith("Direct"):
        events.left_out[DIRECT] += 1
        return
    reacted = [user for reaction in message.reactions for user in reaction.users]
    for user in (*reacted, *message.mentions):
        if user.id not in events.users:
            _add_user(events, user)
    _add_user(events, message.author)  # a notice of joining names a member, too
    if message.type not in ("Default", "Reply"):
        events.left_out[NOTICES] += 1
        events.left_out["reactions to notices"] += len(reacted)
        return

    in_thread = listed.type.endswith("Thread")
    name = (listed.category if in_thread else None) or listed.name  # a thread's parent channel
    said = Said(events, message.id, message.author.id, message.timestamp)
    said.post(Channel(listed.id, name, private="Private" in listed.type), message.content)
    reference = message.reference or _Reference.model_construct()
    if message.type == "Reply" and reference.message and reference.type != "Forward":
        said.reply(reference.message)
    elif in_thread and message.id != listed.id:
        said.reply(listed.id)  # a thread has the id of the message that it grew from
    for reaction in message.reactions:
        emoji = reaction.emoji.id or reaction.emoji.name or ""
        said.reaction(emoji, [user.id for user in reaction.users], reaction.count)


def _add_user(events: Gatherer, user: _User) -> None:
    events.user(
        user.id,
        name=user.nickname or user.name,
        bot=user.bot,
        deactivated=user.name == "Deleted User" or None,
    )
