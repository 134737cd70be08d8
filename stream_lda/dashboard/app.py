"""The WSGI application: the page at `/` and its read-only JSON API. See docs/dashboard.md."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import msgspec
from werkzeug import exceptions as http
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Request, Response

from stream_lda.dashboard import guard
from stream_lda.dashboard.activity import Activity
from stream_lda.dashboard.articles import (
    Headline,
    headline,
    hidden_topics,
    main_topic,
    mixes,
    without_copies,
)
from stream_lda.dashboard.news import NewsCache, Period
from stream_lda.dashboard.overview import OverviewCache
from stream_lda.dashboard.page import dashboard_page
from stream_lda.errors import StreamLDAError
from stream_lda.store.errors import AccessDenied, ScriptError, Unavailable

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

    from stream_lda.client import TopicStore
    from stream_lda.model import TopicModel

MAX_BODY_BYTES = 100_000
MAX_ARTICLES = 50
MAX_TOPICS = 24
MAX_QUERY = 200
SILENT_SECONDS = 30  # with no sample for this long, no scorer is running

ROUTES = Map(
    [
        Rule("/", endpoint="_page", methods=["GET"]),
        Rule("/api/status", endpoint="_state", methods=["GET"]),
        Rule("/api/model", endpoint="_overview", methods=["GET"]),
        Rule("/api/news", endpoint="_period", methods=["GET"]),
        Rule("/api/story", endpoint="_story", methods=["GET"]),
        Rule("/api/latest", endpoint="_latest", methods=["GET"]),
        Rule("/api/headlines", endpoint="_headlines", methods=["GET"]),
        Rule("/api/article", endpoint="_article", methods=["GET"]),
        Rule("/api/mix", endpoint="_mix", methods=["POST"]),
    ],
    merge_slashes=False,
)
HEADERS = {
    "Cache-Control": "private, no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Pasted(msgspec.Struct, forbid_unknown_fields=True):
    text: str


class Dashboard:
    """The WSGI application. It also records throughput and lag on a thread, until `close`.

    `model` returns a model that no other thread will change, or None before there is one. `status`
    returns this process's `articles_published`, `consumer_lag` and `articles_lacking`, and may add
    `kafka_up`, and whether it is `scoring`.
    """

    def __init__(
        self,
        model: Callable[[], TopicModel | None],
        store: TopicStore,
        status: Callable[[], dict[str, float]],
    ) -> None:
        self._model, self._store, self._status = model, store, status
        self._document = dashboard_page()
        self._overviews = OverviewCache()
        self._news = NewsCache(store)
        self._activity = Activity(store.db, status)
        self._closed = threading.Event()
        threading.Thread(target=self._record, name="dashboard", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        request.max_content_length = MAX_BODY_BYTES
        try:
            guard.refuse_rebinding(request)
            guard.refuse_other_sites(request)
            endpoint, _ = ROUTES.bind("").match(request.path, request.method)
            response: Response = getattr(self, endpoint)(request)
        except http.HTTPException as error:
            response = _refusal(error)
        except Unavailable, AccessDenied, ScriptError:  # their messages name the server
            response = _refusal(http.ServiceUnavailable("Redis is not answering."))
        except StreamLDAError as error:
            response = _refusal(http.ServiceUnavailable(str(error)))
        response.headers.update(HEADERS)
        return response(environ, start_response)

    def _record(self) -> None:
        while not self._closed.wait(self._activity.seconds_to_next()):
            self._activity.sample()

    def _page(self, request: Request) -> Response:
        policy = f"{self._document.policy}; frame-ancestors 'self'"
        headers = {"Content-Security-Policy": policy}
        return Response(self._document.html, mimetype="text/html", headers=headers)

    def _state(self, request: Request) -> Response:
        model, status = self._model(), self._status()
        db, now, scoring, learning = self._store.db, time.time(), None, None
        try:
            activity = self._activity.history()
            learning = bool(db.call("EXISTS", db.keys.lease))
            heard = max(activity["time"], default=0) > now - SILENT_SECONDS
            scoring = heard or bool(status.get("scoring", True))
        except StreamLDAError:
            activity = None
        return _json(
            {
                "time": now,
                "model_id": model.model_id if model else None,
                "version": model.version if model else None,
                "articles_lacking": status["articles_lacking"],
                "kafka_up": bool(status.get("kafka_up", True)),
                "scoring": scoring,
                "learning": learning,
                "activity": activity,
            }
        )

    def _overview(self, request: Request) -> Response:
        overview = self._overviews.get(self._ready_model())
        response = Response(overview.json, mimetype="application/json")
        response.set_etag(f"{overview.model_id}-{overview.version}")
        return response.make_conditional(request)

    def _period(self, request: Request) -> Response:
        start, end = _time(request, "start", -math.inf), _time(request, "end", math.inf)
        query = request.args.get("q")
        if query and len(query) > MAX_QUERY:
            raise http.BadRequest(f"A search may have at most {MAX_QUERY} characters.")
        json = self._news.get(self._ready_model(), start, end, query)
        response = Response(json, mimetype="application/json")
        response.add_etag()
        return response.make_conditional(request)

    def _story(self, request: Request) -> Response:
        if not request.args.get("id"):
            raise http.BadRequest("Give the story's id as the id parameter.")
        if (story := Period(self._store, self._ready_model()).story(request.args["id"])) is None:
            raise http.NotFound("This story is unknown, expired or hidden.")
        return _json(story)

    def _latest(self, request: Request) -> Response:
        n = _number("n", request.args.get("n", "10"), 1, MAX_ARTICLES)
        return _json(self._newest(None, n))

    def _headlines(self, request: Request) -> Response:
        given = request.args.getlist("topic")
        if not 1 <= len(given) <= MAX_TOPICS:
            raise http.BadRequest(f"Give from 1 to {MAX_TOPICS} topic parameters.")
        last = self._ready_model().n_topics - 1
        topics = [_number("topic", text, 0, last) for text in given]
        n = _number("n", request.args.get("n", "1"), 1, MAX_ARTICLES // len(topics))
        return _json({topic: self._newest(topic, n) for topic in topics})

    def _article(self, request: Request) -> Response:
        if not request.args.get("id"):
            raise http.BadRequest("Give the article's id as the id parameter.")
        found = self._store.article(request.args["id"])
        if found is None or main_topic(found) in hidden_topics(self._model()):
            raise http.NotFound(
                "This article is unknown, expired, retracted, hidden or without known words."
            )
        return _json(headline(found))

    def _mix(self, request: Request) -> Response:
        # Another site can send this type only after a CORS preflight, which is never granted.
        if request.mimetype != "application/json":
            raise http.UnsupportedMediaType("Send application/json.")
        try:
            pasted = msgspec.json.decode(request.get_data(), type=Pasted)
        except http.RequestEntityTooLarge:
            message = f"The text is too long: the limit is {MAX_BODY_BYTES:,} bytes."
            raise http.RequestEntityTooLarge(message) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise http.BadRequest(f'Send {{"text": "..."}}: {error}') from None
        model = self._ready_model()
        return _json(mixes(model.score(model.tokenizer.bags([pasted.text])))[0])

    def _newest(self, topic: int | None, n: int) -> list[Headline]:
        hidden = hidden_topics(self._model())
        latest = [] if topic in hidden else self._store.latest(topic, MAX_ARTICLES if hidden else n)
        return without_copies(one for one in latest if main_topic(one) not in hidden)[:n]

    def _ready_model(self) -> TopicModel:
        if (model := self._model()) is None:
            raise http.ServiceUnavailable("There is no model yet.")
        return model


def _number(name: str, text: str, low: int, high: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
        raise http.BadRequest(f"{name} must be a whole number from {low} to {high}.")
    return int(text)


def _time(request: Request, name: str, default: float) -> float:
    seconds = request.args.get(name, math.nan, type=float) if name in request.args else default
    if math.isnan(seconds):
        raise http.BadRequest(f"{name} must be a time in epoch seconds.")
    return seconds


def _json(data: Any, status: int | None = 200) -> Response:
    return Response(msgspec.json.encode(data), status, mimetype="application/json")


def _refusal(error: http.HTTPException) -> Response:
    response = _json({"error": error.description}, error.code)
    if isinstance(error, http.MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response
