"""Destinations for notifications, on loopback."""

import email
import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
    with server:
        yield server
        server.shutdown()


@contextmanager
def webhook():
    """Answers with `.status`, and adds each request's status and JSON to `.posts`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = server.status
            server.posts.append((status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.status, server.posts, server.address = 200, [], f"127.0.0.1:{server.server_port}"
        yield server


@contextmanager
def mailbox():
    """An SMTP server that adds each mail to `.mails`."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
                self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    with _serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)) as server:
        server.mails, server.address = [], f"127.0.0.1:{server.server_address[1]}"
        yield server
