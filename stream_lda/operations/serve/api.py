"""The recommender's HTTP API. docs/recommending.md is the reference."""

import hmac
import time
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from werkzeug.exceptions import (
    BadRequest,
    Forbidden,
    HTTPException,
    MethodNotAllowed,
    NotFound,
    Unauthorized,
)
from werkzeug.wrappers import Request, Response

from stream_lda.client import TopicStore
from stream_lda.client.fresh import Ranking
from stream_lda.dashboard import guard
from stream_lda.errors import StreamLDAError
from stream_lda.operations.serve.metrics import ServeMetrics

MAX_RESULTS = 1000
WHERE = "where."


class Api:
    """A WSGI application. Without a `token`, no request about a reader is answered."""

    def __init__(self, store: TopicStore, token: str | None, metrics: ServeMetrics) -> None:
        self._store, self._token, self._metrics = store, token, metrics
        self._routes: dict[str, tuple[Callable[[Request], Any], set[str]]] = {
            "/recommend": (self._recommend, {"reader", "n", "among", WHERE}),
            "/explain": (self._explain, {"reader", "id"}),
            "/similar": (self._similar, {"id", "n"}),
            "/stories": (self._stories, {"n"}),
            "/story": (self._story, {"id"}),
        }

    def __call__(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        request, start, status = Request(environ), time.perf_counter(), 200
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        try:
            body = self._answer(request)
        except HTTPException as error:
            body, status = {"error": error.description}, error.code or 500
        except StreamLDAError as error:
            body, status = {"error": str(error)}, 503
        except ValueError as error:
            body, status = {"error": str(error)}, 400
        headers |= {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "GET"}}.get(status, {})
        path = request.path if request.path in self._routes else "other"
        self._metrics.requests.labels(path, status).observe(time.perf_counter() - start)
        response = Response(msgspec.json.encode(body), status, headers, "application/json")
        return response(environ, respond)

    def _answer(self, request: Request) -> Any:
        guard.refuse_rebinding(request)
        guard.refuse_other_sites(request)
        if request.path not in self._routes:
            raise NotFound(f"The paths are {', '.join(self._routes)}.")
        if request.method not in ("GET", "HEAD"):
            raise MethodNotAllowed(description="Use GET. Reads go to the Kafka topic.")
        handler, known = self._routes[request.path]
        if "reader" in known:
            self._check_token(request)
        for name in request.args:
            if (WHERE if name.startswith(WHERE) else name) not in known:
                raise BadRequest(f"{request.path} has no parameter {name[:50]!r}.")
        return handler(request)

    def _check_token(self, request: Request) -> None:
        if not self._token:
            raise Forbidden("Requests about readers are off until serve.token is set.")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        if not (scheme.lower() == "bearer" and matches):
            raise Unauthorized("Send serve.token as `Authorization: Bearer TOKEN`.")

    def _recommend(self, request: Request) -> Any:
        among = request.args.getlist("among") or None
        if among and len(among) > MAX_RESULTS:
            raise BadRequest(f"Give `among` at most {MAX_RESULTS} times.")
        lists = request.args.lists()
        where = {name.removeprefix(WHERE): v for name, v in lists if name.startswith(WHERE)}
        reader, n = _required(request, "reader"), _count(request, len(among) if among else 10)
        return self._described(self._store.recommend(reader, n, among=among, where=where))

    def _explain(self, request: Request) -> Any:
        reader, article = _required(request, "reader"), _required(request, "id")
        return _found(self._store.explain(reader, article), "article")

    def _similar(self, request: Request) -> Any:
        article = _found(self._store.article(_required(request, "id")), "article")
        return self._described(self._store.similar(article.id, _count(request)))

    def _stories(self, request: Request) -> Any:
        return {"stories": [story.as_json() for story in self._store.stories(_count(request))]}

    def _story(self, request: Request) -> Any:
        return _found(self._store.story(_required(request, "id")), "story").as_json()

    def _described(self, ranking: Ranking) -> Any:
        scores = dict(ranking)
        articles = [
            {"id": a.id, "score": scores[a.id], "title": a.title, "story": a.story}
            for a in self._store.articles(scores)
            if a
        ]
        return {"articles": articles}


def _required(request: Request, name: str) -> str:
    if not (value := request.args.get(name)):
        raise BadRequest(f"The parameter `{name}` is missing.")
    return value


def _count(request: Request, default: int = 10) -> int:
    text = request.args.get("n", str(default))
    if not (text.isdecimal() and int(text) <= MAX_RESULTS):
        raise BadRequest(f"`n` is a whole number from 0 to {MAX_RESULTS}.")
    return int(text)


def _found(thing: Any, kind: str) -> Any:
    if thing is None:
        raise NotFound(f"There is no such {kind}.")
    return thing
