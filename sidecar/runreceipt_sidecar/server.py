"""A small threaded HTTP server that answers 429 to connections that it has no room for."""

import contextlib
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any

from runreceipt_sidecar import log
from runreceipt_sidecar.errors import BAD_REQUEST, TOO_FAST, Json
from runreceipt_sidecar.state import encode


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Without it a malformed request would be answered as HTTP/0.9, which has no status.
    default_request_version = "HTTP/1.0"

    def reply(self, status: int, body: Json | bytes, content_type: str = "application/json", **headers: str) -> None:
        if self.close_connection:
            headers["Connection"] = "close"
        self.wfile.write(response(status, body, content_type, headers))

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self.close_connection = True
        self.reply(code if code < 500 else 400, {"error": BAD_REQUEST, "message": message or self.responses[code][0]})

    def log_message(self, format: str, *args: Any) -> None:
        pass


def response(status: int, body: Json | bytes, content_type: str, headers: dict[str, str]) -> bytes:
    """In one piece, because a head and a body sent apart wait for each other's acknowledgement."""
    content = body if isinstance(body, bytes) else encode(body) + b"\n"
    headers = {"Content-Type": content_type, "Content-Length": str(len(content)), **headers}
    head = [f"HTTP/1.1 {status} {Handler.responses[status][0]}", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*head, "", ""]).encode() + content


def serve(what: str, listener: socket.socket, handle: Callable[[socket.socket], object], connections: int) -> None:
    room = threading.Semaphore(connections)
    full = {"error": TOO_FAST, "message": f"{connections} connections are open, which is the limit"}

    def attend(connection: socket.socket) -> None:
        try:
            with connection, contextlib.suppress(OSError):
                handle(connection)
        finally:
            room.release()

    def accept() -> None:
        while True:
            connection, _ = listener.accept()
            if room.acquire(blocking=False):
                log.spawn(what, lambda connection=connection: attend(connection))  # type: ignore[misc]
                continue
            with connection, contextlib.suppress(OSError):
                connection.sendall(response(429, full, "application/json", {"Retry-After": "1", "Connection": "close"}))

    log.keep_running(what, accept)
