"""The workload API over HTTP, on loopback and on a Unix socket in the shared volume."""

import contextlib
import socket

from runreceipt_sidecar import fields, limits, log
from runreceipt_sidecar.api import Api
from runreceipt_sidecar.caller import Caller, Gone
from runreceipt_sidecar.errors import BAD_REQUEST, INTERNAL, STATUS, TOO_FAST, TOO_LARGE, Refused
from runreceipt_sidecar.server import Handler

IDLE_SECONDS = 60
DRAIN_BYTES = 16 * 1024 * 1024


class ApiHandler(Handler):
    timeout = IDLE_SECONDS

    def __init__(self, api: Api, connection: socket.socket) -> None:
        self._api = api
        self._caller = Caller(connection.fileno())
        self._claims: list[str] = []
        try:
            super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]
        finally:
            if self._caller.gone():
                for claim_id in self._claims:
                    api.ledger.abandon(claim_id)

    def _answer(self) -> None:
        try:
            body = self._body()
        except Refused as refusal:
            self.close_connection = True
            self.reply(STATUS[refusal.error], refusal.body())
            self._drain()
            return
        path = self.path.partition("?")[0].rstrip("/")
        methods = self._api.routes.get(path)
        if methods is None:
            known = ", ".join(self._api.routes)
            self.reply(404, {"error": BAD_REQUEST, "message": f"no such path: {fields.shown(path)}; there are {known}"})
        elif self.command not in methods:
            allowed = ", ".join(methods)
            self.reply(405, {"error": BAD_REQUEST, "message": f"{path} takes {allowed}"}, Allow=allowed)
        elif not self._api.rate.admit():
            message = f"more than {limits.CALLS_PER_SECOND} calls a second"
            self.reply(429, {"error": TOO_FAST, "message": message}, "application/json", **{"Retry-After": "1"})
        else:
            self._call(path, body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _call(self, path: str, body: bytes) -> None:
        try:
            if "?" in self.path:
                raise Refused(BAD_REQUEST, "fields go in a JSON body, not in the URL")
            # A headless browser in the pod would otherwise let any page that it visits speak for the run.
            if "Origin" in self.headers:
                raise Refused(BAD_REQUEST, "a request with an Origin header comes from a web page, and is refused")
            request = fields.decode(body)
            answer = self._api.routes[path][self.command](request, self._caller)
        except Refused as refusal:
            self.reply(STATUS[refusal.error], refusal.body())
        except Gone:
            self.close_connection = True
        except Exception:
            log.failure(path)
            self.reply(500, {"error": INTERNAL, "message": "the sidecar failed; its log says why"})
        else:
            if request.get("whileConnected"):
                self._claims = [*filter(self._api.ledger.is_open, self._claims), answer["claimId"]]
                self.connection.settimeout(None)
            self.reply(200, answer)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._take(self.headers.get("Content-Length", "0"), 10, limits.BODY_BYTES)
        body = bytearray()
        while chunk := self._take(self._line().partition(";")[0], 16, limits.BODY_BYTES - len(body)):
            body += chunk
            self._line()
        while self._line():
            pass
        return bytes(body)

    def _line(self) -> str:
        return self.rfile.readline(1024).decode("latin-1").strip()

    def _take(self, length: str, base: int, room: int) -> bytes:
        size = -1
        with contextlib.suppress(ValueError):
            size = int(length, base)
        if size < 0:
            raise Refused(BAD_REQUEST, f"{fields.shown(length)} is not the length of a body")
        if size > room:
            raise Refused(TOO_LARGE, f"the body is over the limit of {limits.BODY_BYTES} bytes")
        content = self.rfile.read(size)
        if len(content) < size:
            raise Refused(BAD_REQUEST, "the body is shorter than its stated length")
        return content

    def _drain(self) -> None:
        """Closing on a client that is still sending resets the connection, and it would never see the refusal."""
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(1)
        left = DRAIN_BYTES
        while left > 0 and (dropped := self.connection.recv(65536)):
            left -= len(dropped)
