"""The HTTP API. It finds out who is calling, and leaves the rest to the reader."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from runreceipt.history import api
from runreceipt.history.access.reviews import Reviews
from runreceipt.history.access.tickets import Tickets
from runreceipt.history.reader import Reader, UserReader
from runreceipt.kube.client import ApiError
from runreceipt.model.ticket import User

# Past this many requests whose caller is not known yet, more are refused at once.
MAX_UNKNOWN_CALLERS = 200
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Pages(NamedTuple):
    """The web page."""

    # From a path with its query string.
    render: Callable[[str, UserReader], Awaitable[api.Page]]
    # From a path and a status.
    headers: Callable[[str, int], Mapping[str, str]]


def _json(value: object, status: int = 200) -> web.Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json", headers=_HEADERS | challenge)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except api.Refused as error:
        refused = error
    except ApiError as error:
        refused = api.Refused(503, "ClusterDown", f"the history service cannot ask the API server: {error}")
    except web.HTTPRequestEntityTooLarge:
        refused = api.Refused(413, "TooLarge", f"a request may have at most {api.MAX_REQUEST_BYTES} bytes")
    except web.HTTPNotFound:
        refused = api.Refused(404, "UnknownQuery", "this release of the history service has no such query")
    status = {"status": "Failure", "code": refused.code, "reason": refused.reason, "message": refused.message}
    return _json({"kind": "Status", "apiVersion": "v1", **status}, refused.code)


class Api:
    def __init__(
        self, reader: Reader, reviews: Reviews, tickets: Tickets, synced: asyncio.Event, pages: Pages | None = None
    ) -> None:
        self._reader, self._reviews, self._tickets, self._synced, self._pages = reader, reviews, tickets, synced, pages
        self._unknown_callers = 0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_refusals], client_max_size=api.MAX_REQUEST_BYTES)
        kinds = [kind for kind in api.QUERIES if self._pages or kind is not api.GetPage]
        app.add_routes(web.post(kind.path(), functools.partial(self._query, kind)) for kind in kinds)
        if self._pages:
            app.add_routes([web.get("/{path:(?!api/).*}", self._page)])
        return app

    async def _user(self, request: web.Request, ticket: api.TicketProof | None = None) -> User:
        scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
        token = token.strip()
        if ticket is None and not (scheme.lower() == "bearer" and token and token.isascii()):
            message = "show a bearer token that the cluster accepts, or use `kubectl receipts`, which makes a ticket"
            raise api.Refused(401, "Unauthorized", message)
        if not self._synced.is_set():
            raise api.Refused(503, "Starting", "the history service is still reading the cluster: try again")
        if self._unknown_callers >= MAX_UNKNOWN_CALLERS:
            raise api.Refused(429, "TooManyRequests", "the history service has too many requests in hand: try again")
        self._unknown_callers += 1
        try:
            return await (self._tickets.user_of(ticket) if ticket else self._reviews.user_of(token))
        finally:
            self._unknown_callers -= 1

    async def _query(self, kind: type[api.Query[Any]], request: web.Request) -> web.Response:
        try:
            asked = msgspec.json.decode(await request.read() or b"{}", type=api.Request)
            query = msgspec.json.decode(asked.query, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise api.Refused(400, "BadRequest", f"not a valid query: {error!s:.300}") from None
        if isinstance(query, api.GetStatus):
            return _json(self._reader.status())
        user = await self._user(request, asked.ticket)
        if isinstance(query, api.GetPage):
            assert self._pages is not None
            return _json(await self._pages.render(query.url, UserReader(self._reader, user)))
        return _json(await self._reader.ask(user, query))

    async def _page(self, request: web.Request) -> web.Response:
        assert self._pages is not None
        page = await self._pages.render(request.raw_path, UserReader(self._reader, await self._user(request)))
        headers = {**_HEADERS, **self._pages.headers(request.path, page.status), "Content-Type": page.content_type}
        return web.Response(body=page.body.encode(errors="replace"), status=page.status, headers=headers)
