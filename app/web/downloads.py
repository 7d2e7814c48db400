"""A view's whole table as a file: /export/lurkers.csv takes the same query as /lurkers."""

from collections.abc import Mapping

from dash import html
from flask import Flask, Response, abort, request

from delurk.api.export import csv_bytes, json_bytes
from delurk.model.errors import DelurkError
from delurk.web.view import Asked, Content, View, address
from delurk.web.work import Work

_FORMATS = {"csv": (csv_bytes, "text/csv"), "json": (json_bytes, "application/json")}


def export_links(view: str, asked: Asked) -> Content:
    links = [
        html.A(f"Export {kind.upper()}", href=address(f"export/{view}.{kind}", asked, page=None))
        for kind in _FORMATS
    ]
    return html.Div(links, className="actions")


def register(server: Flask, work: Work, views: Mapping[str, View]) -> None:
    @server.get("/export/<name>.<kind>")
    def export(name: str, kind: str) -> Response:
        view = views.get(name)
        if view is None or view.export is None or kind not in _FORMATS:
            abort(404)
        try:
            with work.community() as community:
                frame = view.export(community, {**view.defaults, **request.args.to_dict()})
        except DelurkError as error:
            return Response(str(error), 400, mimetype="text/plain")
        encode, mimetype = _FORMATS[kind]
        saving = {"Content-Disposition": f"attachment; filename={name}.{kind}"}
        return Response(encode(frame), mimetype=mimetype, headers=saving)
