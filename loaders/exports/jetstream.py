"""Captures of Bluesky's Jetstream, version 1 or 2: one JSON event a line."""

from pathlib import Path
from typing import Any

from pydantic import Field

from delurk.loaders.exports import atproto
from delurk.loaders.exports.files import members, reading
from delurk.loaders.exports.gather import Gatherer
from delurk.loaders.exports.jsonstream import CutShortError, JsonStream
from delurk.loaders.exports.shapes import Id, Millis, Shape, Text, shaped
from delurk.model.batch import Batch
from delurk.model.errors import InputError

_REMEDY = "Give a capture of Jetstream, with one event on each line."
_SUFFIXES = (".jsonl", ".ndjson", ".json")
_STILL_THERE = ("desynchronized", "throttled")  # inactive, but only for a while


class _Commit(Shape):
    operation: str
    collection: str
    rkey: Id
    record: Any = None


class _Identity(Shape):
    handle: Text | None = None


class _Account(Shape):
    active: bool
    status: str | None = None


class _Event(Shape):
    did: atproto.Did
    time: Millis
    commit: _Commit | None = None
    identity: _Identity | None = None
    account: _Account | None = None


class _FirstVersion(Shape):
    time_us: int = Field(ge=0, lt=2**62)


def read(path: Path) -> Batch:
    events = Gatherer()
    opted_out: set[str] = set()
    count = 0
    with members(path) as found:
        files = [file for file in found if len(found) == 1 or file.name.endswith(_SUFFIXES)]
        with reading(path, files) as advance:
            for file in files:
                stream = JsonStream(file, advance)
                before = count
                try:
                    while stream.peek():
                        line = stream.value()
                        if count == before and len(files) > 1 and not _is_frame(line):
                            events.left_out["files that are not a capture"] += 1
                            break
                        count += 1
                        _add(events, _event(line, stream.where), opted_out)
                except CutShortError:
                    if count == before:
                        raise
                    events.left_out["last lines that were cut off as a capture stopped"] += 1
    if not count:
        raise InputError(f"{path} holds no Jetstream events. {_REMEDY}")
    notes = [
        f"Read {count:,} Jetstream events.",
        atproto.HOW,
        "An unfollow or a deletion names only its record, so it acts once that record is loaded.",
    ]
    return events.batch(path.resolve().name, notes, opted_out)


def _is_frame(line: Any) -> bool:
    return isinstance(line, dict) and ("time_us" in line or "payload" in line or _is_notice(line))


def _is_notice(line: dict[str, Any]) -> bool:
    return line.get("$type") == "error" or str(line.get("$type")).endswith("#info")


def _event(line: Any, where: str) -> _Event | None:
    """An event of either version; None for the server's own messages."""
    if not _is_frame(line):
        raise InputError(f"{where}: this is not a Jetstream event. {_REMEDY}")
    if "time_us" in line:
        fields = line | {"time": shaped(_FirstVersion, line, where, _REMEDY).time_us // 1000}
    elif isinstance(fields := line.get("payload", line), dict):
        if _is_notice(fields):
            return None
        fields = fields | {"commit": fields if "operation" in fields else None}
    return shaped(_Event, fields, where, _REMEDY)


def _add(events: Gatherer, event: _Event | None, opted_out: set[str]) -> None:
    if event and event.commit:
        _add_commit(events, event, event.commit, opted_out)
    elif event and event.identity:
        events.user(event.did, name=atproto.name_of(event.identity.handle))
    elif event and event.account:
        gone = not event.account.active and event.account.status not in _STILL_THERE
        events.user(event.did, deactivated=gone)
    else:
        events.left_out["the server's own messages"] += 1


def _add_commit(events: Gatherer, event: _Event, commit: _Commit, opted_out: set[str]) -> None:
    uri = f"at://{event.did}/{commit.collection}/{commit.rkey}"
    if commit.collection == atproto.PROFILE:
        labels = atproto.self_labels(commit.record)
        events.user(event.did, bot="bot" in labels or None)
        (opted_out.add if atproto.HIDE_ME in labels else opted_out.discard)(event.did)
    elif commit.collection not in atproto.EVENTS:
        events.left_out["records of other kinds, such as blocks and lists"] += 1
    elif commit.operation == "delete":
        events.add("removals", user=event.did, time=event.time, id=uri)
    else:
        atproto.add_record(events, event.did, commit.collection, uri, commit.record, event.time)
