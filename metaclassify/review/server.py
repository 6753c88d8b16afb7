"""The page's server. It listens on this machine alone, and serves only who has its token."""

import errno
import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import flask
import waitress
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from metaclassify.collection.identity import identify
from metaclassify.errors import InputError, MetaclassifyError, SettingsError
from metaclassify.features.decode import thumbnail
from metaclassify.review import page, queries
from metaclassify.review.session import Session
from metaclassify.review.writing import KeywordWriter
from metaclassify.storage import cache_folder, write_atomically

HOST = "127.0.0.1"
SIDES = {"small": 480, "large": 2048, "full": 2**15}
MAX_REQUEST_BYTES = 2**28

_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Serve the page while the block runs, and yield its address. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"fails ({error.strerror})"
        raise SettingsError(f"port {port} {cause}; choose another, or leave out --port") from error
    # A screenful of thumbnails always makes a queue, which is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    connections: dict[int, Any] = {}
    server = waitress.create_server(
        create_app(session, token), connections, sockets=[listener], threads=8
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: waitress.wasyncore.close_all(connections))
        thread.join()


def create_app(session: Session, token: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES)
    calls = _calls(session)

    @app.before_request
    def admit() -> None:
        request = flask.request
        own_origin = f"http://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            flask.abort(403, "Only the review page itself may ask this server.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            flask.abort(403, "Open the whole address that metaclassify review printed last.")

    @app.get("/")
    def front() -> ResponseReturnValue:
        return page.render(session.collection.source.resolve().name)

    @app.get("/photo/<int:key>/<any(small, large, full):size>")
    def photo(key: int, size: str) -> ResponseReturnValue:
        try:
            picture = _picture(*session.file_of(key), size)
        except InputError:
            flask.abort(404, "This photo is not there any more.")
        return picture, {"Content-Type": "image/jpeg", "Cache-Control": "private, max-age=86400"}

    @app.post("/api/<name>")
    def call(name: str) -> ResponseReturnValue:
        if name not in calls:
            flask.abort(404)
        return flask.jsonify(calls[name](**flask.request.get_json()))

    @app.errorhandler(MetaclassifyError)
    def explain(error: MetaclassifyError) -> ResponseReturnValue:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 500

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return app


def _calls(session: Session) -> dict[str, Callable[..., Any]]:
    """What the page may ask for, by the names in ``served.js``."""
    writer = KeywordWriter(session)

    def with_suggestions(query: Callable[..., Any]) -> Callable[..., Any]:
        def call(**values: Any) -> Any:
            with session.current() as suggestions:
                return query(suggestions, **values)

        return call

    return {
        "version": session.version,
        "overview": session.overview,
        "list": with_suggestions(queries.listed),
        "unanswered": with_suggestions(queries.unanswered),
        "photos": with_suggestions(queries.photos),
        "explain": with_suggestions(queries.explain),
        "answer": session.answer,
        "add-label": session.add_label,
        "learn": session.learn,
        "teach": with_suggestions(queries.teach),
        "search": with_suggestions(queries.search),
        "save-model": session.save_model,
        "preview": writer.preview,
        "write": writer.write,
    }


def _picture(path: str, identity: str, size: str) -> bytes:
    """A JPEG made from the pixels, so no file leaves as it is. Small ones are kept in the cache."""
    cached = cache_folder("thumbnails", identity[:2]) / f"{identity}-{SIDES[size]}.jpg"
    if cached.exists():
        return cached.read_bytes()
    if identify([path]) != [identity]:
        raise InputError(f"{path}: has been moved or replaced")
    picture = thumbnail(path, SIDES[size])
    if size == "small":
        write_atomically(cached, picture)
    return picture
