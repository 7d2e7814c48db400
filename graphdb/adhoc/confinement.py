"""Keeps a statement to reading the graph. The server's plan decides, so no spelling gets round."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from delurk.graphdb.adhoc.faults import QueryError, WriteRefusedError
from delurk.graphdb.adhoc.running import Request, explain
from delurk.graphdb.connection import Connection

_HARMLESS_PROCEDURES = (
    "db.labels",
    "db.propertyKeys",
    "db.relationshipTypes",
    "db.schema.nodeTypeProperties",
    "db.schema.relTypeProperties",
    "db.schema.visualization",
)
_CALL = re.compile(r"\bCALL\s+([^\s({]+)")
_HARMLESS_COMMANDS = ("ShowConstraints", "ShowIndexes")
_REMEDY = "Use `delurk console` for that."


def check_confined(connection: Connection, request: Request) -> None:
    try:
        summary = explain(connection, request)
    except WriteRefusedError:
        summary = None
    if summary is None or summary.query_type in ("w", "rw"):
        raise QueryError("This query writes, and here you can only read.")
    plugins = connection.read("console/plugin_functions")[0]["names"]
    for _, operator in operators(summary.plan or {}):
        if refused := _refused(operator, plugins):
            raise QueryError(f"{refused} is not allowed here. {_REMEDY}")
    if summary.query_type != "r" or not summary.plan:
        raise QueryError(f"Only queries of the graph are allowed here. {_REMEDY}")


def operators(plan: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Each step of a plan with its depth, the last to run first."""
    if plan:
        yield depth, plan
    for child in plan.get("children", ()):
        yield from operators(child, depth + 1)


def name_and_details(operator: Mapping[str, Any]) -> tuple[str, str]:
    return operator["operatorType"].partition("@")[0], operator["args"].get("Details", "")


def _refused(operator: Mapping[str, Any], plugins: Collection[str]) -> str | None:
    name, details = name_and_details(operator)
    # A subquery under CASE or in a list gets no operators, only the server's own spelling of it.
    if name == "LoadCSV" or "LOAD CSV" in details:
        return "LOAD CSV"
    for procedure in _CALL.findall(f"CALL {details}" if name == "ProcedureCall" else details):
        if procedure not in _HARMLESS_PROCEDURES:
            return f"The procedure {procedure}"
    if name.startswith(("Show", "Terminate", "Admin")) and name not in _HARMLESS_COMMANDS:
        return "Administration"
    called = details.replace("`", "").lower()
    return next((f"The function {each}" for each in plugins if f"{each.lower()}(" in called), None)
