"""Where the operator is: at the address that the Job was created with, or wherever its Service is now."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator

from runreceipt_sidecar import log

LOOKUP_EVERY_SECONDS = 5


class Addresses:
    """A reinstall gives the Service a new IP. DNS is asked only after a failure, because a pod need not have any.

    TLS proves who answers, so a wrong address costs one try. The first address is never given up.
    """

    def __init__(self, address: str, service: str) -> None:
        host, _, port = address.rpartition(":")
        self._first, self._port, self._service = host.strip("[]"), int(port), service
        self._hosts = [self._first]  # the one to try is in front
        self._mutex = threading.Lock()
        self._looking = threading.Lock()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[tuple[str, int]]:
        """Gives the address to connect to. If that fails, the next attempt gets another."""
        host = self._hosts[0]
        try:
            yield host, self._port
        except OSError:
            with self._mutex:
                self._hosts = sorted(self._hosts, key=lambda other: other == host)
            # In a thread, because a look-up has no time-out of ours.
            if self._service and self._looking.acquire(blocking=False):
                log.spawn("looking up the operator", self._look_up)
            raise

    def _look_up(self) -> None:
        try:
            with contextlib.suppress(OSError):
                answers = socket.getaddrinfo(self._service, self._port, type=socket.SOCK_STREAM)
                hosts = list(dict.fromkeys([*(str(answer[4][0]) for answer in answers), self._first]))
                with self._mutex:
                    if set(hosts) != set(self._hosts):
                        log.info("the operator's Service has a new address", service=self._service, address=hosts[0])
                        self._hosts = hosts
            time.sleep(LOOKUP_EVERY_SECONDS)
        finally:
            self._looking.release()
