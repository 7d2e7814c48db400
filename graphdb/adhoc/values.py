"""The driver's values as plain ones, and those as Cypher would spell them."""

import json
from datetime import date, datetime, time, timedelta
from typing import Any

from neo4j import graph, spatial, vector
from neo4j import time as temporal

_PLAIN = (str, int, float, bool, type(None))


class Node(dict[str, Any]):
    """A node's properties, and `_labels`. `key` tells nodes apart within one result."""

    def __init__(self, node: graph.Node) -> None:
        super().__init__({"_labels": sorted(node.labels), **_properties(node)})
        self.key = node.element_id

    def __repr__(self) -> str:
        return f"({_element(self['_labels'], self)})"


class Relationship(dict[str, Any]):
    """A relationship's properties, and `_type`. `start` and `end` are its nodes' keys."""

    def __init__(self, link: graph.Relationship) -> None:
        super().__init__({"_type": link.type, **_properties(link)})
        self.key = link.element_id
        self.start, self.end = (node.element_id if node is not None else "" for node in link.nodes)

    def __repr__(self) -> str:
        return f"[{_element([self['_type']], self)}]"


class Path(list[Any]):
    """Nodes, with the relationships between them."""

    def __repr__(self) -> str:
        text = _briefly(self[0])
        for before, link, after in zip(self[::2], self[1::2], self[2::2], strict=False):
            arrow = "-[:{}]->" if link.start == before.key else "<-[:{}]-"
            text += arrow.format(link["_type"]) + _briefly(after)
        return text


def plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    match value:
        case graph.Node():
            return Node(value)
        case graph.Relationship():
            return Relationship(value)
        case graph.Path():
            steps = zip(value.relationships, value.nodes[1:], strict=True)
            return Path(map(plain, [value.start_node, *(each for step in steps for each in step)]))
        case temporal.DateTime() | temporal.Date() | temporal.Time():
            return value.to_native()
        case temporal.Duration():
            return value.iso_format()
        case spatial.Point():
            return {"srid": value.srid, **dict(zip("xyz", value, strict=False))}
        case vector.Vector():
            return value.to_native()
        case list():
            return [plain(each) for each in value]
        case dict():
            return {key: plain(each) for key, each in value.items()}
    return value if isinstance(value, bytes) else str(value)


def spelled(value: Any) -> str:
    match value:
        case Node() | Relationship() | Path():
            return repr(value)
        case datetime():
            precision = "milliseconds" if value.microsecond else "seconds"
            text = value.isoformat(" ", precision)
            return text.replace("+00:00", "Z") if value.utcoffset() == timedelta() else text
        case date() | time():
            return value.isoformat()
        case list():
            return f"[{', '.join(map(spelled, value))}]"
        case dict():
            return f"{{{', '.join(f'{key}: {spelled(each)}' for key, each in value.items())}}}"
    return json.dumps(value, ensure_ascii=False) if type(value) in _PLAIN else str(value)


def _properties(entity: graph.Entity) -> dict[str, Any]:
    """Neo4j keeps them in no order. Here the id and the name come first."""
    keys = sorted(entity.keys(), key=lambda key: (key != "id", key != "name", key))
    return {key: plain(entity[key]) for key in keys}


def _element(labels: list[str], fields: dict[str, Any]) -> str:
    shown = {key: value for key, value in fields.items() if key not in ("_labels", "_type")}
    return f"{''.join(f':{label}' for label in labels)} {spelled(shown) if shown else ''}".strip()


def _briefly(node: Node) -> str:
    known_by = {key: node[key] for key in ("id", "name") if key in node}
    return f"({_element(node['_labels'], known_by or node)})"
