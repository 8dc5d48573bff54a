"""How the `receipt` command reaches the sidecar with nothing but a shell's built-ins.

A shell can neither make a FIFO nor sleep, so the sidecar does both for it:

1. The caller writes an id of its own to the FIFO `bell`, and waits by opening `tick`, which blocks until the sidecar
   opens the other end.
2. The sidecar makes the FIFOs `ID.in` and `ID.out`, and ticks until the caller has opened the second.
3. The caller writes its words to `ID.in`, each ended by a NUL, and reads lines from `ID.out`.

Either side sees at once when the other dies, because its end of `ID.out` closes.
"""

import collections
import contextlib
import os
import re
import select
import threading
import time
from collections.abc import Callable

from runreceipt_client._backoff import pauses
from runreceipt_sidecar import command, limits, log
from runreceipt_sidecar.api import Api
from runreceipt_sidecar.caller import Caller, Gone

# A caller that is slower than this finds its FIFOs gone, and rings again.
PICK_UP_SECONDS = 10
CALL_ID = re.compile(rb"[0-9a-f-]{1,64}")


class Pipes:
    def __init__(self, api: Api, directory: str) -> None:
        self._api = api
        self._directory = directory
        self._room = threading.Semaphore(limits.CALLERS)
        # A caller may ring twice. Its second ring must not take a place that nobody will come for.
        self._served: collections.deque[str] = collections.deque(maxlen=512)
        # Not in the volume's root, which is sticky: there Linux may refuse a shell's `>` on another user's FIFO.
        os.makedirs(directory, 0o755, exist_ok=True)
        for name in os.listdir(directory):
            if name not in ("bell", "tick"):
                self._discard(name)
        for name in ("bell", "tick"):
            with contextlib.suppress(FileExistsError):
                os.mkfifo(self._path(name), 0o666)
        self._bell = os.open(self._path("bell"), os.O_RDWR)

    def loop(self) -> None:
        rung = select.poll()
        rung.register(self._bell, select.POLLIN)
        ticked = 0.0
        while True:
            # Each ring is one atomic write, and this is as much as a pipe holds, so no line is split.
            for call_id in os.read(self._bell, 65536).split() if rung.poll(1000) else ():
                if CALL_ID.fullmatch(call_id):
                    self._admit(call_id.decode())
            # For callers who found no room, or rang for a sidecar that has died since.
            if time.monotonic() - ticked >= 0.9:
                ticked = time.monotonic()
                self._tick()

    def _admit(self, call_id: str) -> None:
        if os.path.exists(self._path(f"{call_id}.in")) or call_id in self._served.copy():
            return
        if self._room.acquire(blocking=False):
            os.mkfifo(self._path(f"{call_id}.in"), 0o666)
            log.spawn("a receipt command", lambda: self._attend(call_id))

    def _attend(self, call_id: str) -> None:
        with contextlib.ExitStack() as call, contextlib.suppress(Gone):
            try:
                caller, reply = self._converse(call_id, call)
            finally:
                self._discard(f"{call_id}.out")
                self._discard(f"{call_id}.in")
                self._room.release()
                self._tick()
            if reply.claim:
                # The command that `once` runs inherits the pipe, so it closes only when both have ended.
                while self._api.ledger.is_open(reply.claim) and not caller.gone(within=5):
                    pass
                self._api.ledger.abandon(reply.claim)

    def _converse(self, call_id: str, call: contextlib.ExitStack) -> tuple[Caller, command.Reply]:
        source = os.open(self._path(f"{call_id}.in"), os.O_RDONLY | os.O_NONBLOCK)
        call.callback(os.close, source)
        os.mkfifo(self._path(f"{call_id}.out"), 0o666)
        sink = self._await(lambda: os.open(self._path(f"{call_id}.out"), os.O_WRONLY | os.O_NONBLOCK))
        call.callback(os.close, sink)
        self._served.append(call_id)
        os.set_blocking(sink, True)
        caller = Caller(sink)
        with self._api.large_requests.place() as place:
            request = _read(source, sink, place)
            # A loop in a script is slowed down, where an HTTP client would be told to retry.
            while not self._api.rate.admit():
                caller.pause(0.05)
            reply = command.answer(self._api, request, caller)
        with contextlib.suppress(BrokenPipeError), open(sink, "wb", closefd=False) as file:
            file.write(reply.encode())
        return caller, reply

    def _await(self, attempt: Callable[[], int]) -> int:
        deadline, backoff = time.monotonic() + PICK_UP_SECONDS, pauses(0.0005, 0.1)
        while time.monotonic() < deadline:
            self._tick()
            time.sleep(next(backoff))
            with contextlib.suppress(OSError):
                return attempt()
        raise Gone

    def _tick(self) -> None:
        with contextlib.suppress(OSError):  # nobody is waiting
            os.close(os.open(self._path("tick"), os.O_WRONLY | os.O_NONBLOCK))

    def _discard(self, name: str) -> None:
        """Opening it first frees a caller that is blocked on it."""
        with contextlib.suppress(OSError):
            descriptor = os.open(self._path(name), os.O_RDWR | os.O_NONBLOCK)
            try:
                os.unlink(self._path(name))
            finally:
                os.close(descriptor)

    def _path(self, name: str) -> str:
        return f"{self._directory}/{name}"


def _read(source: int, sink: int, place: limits.Place) -> bytes:
    """The whole request, or just enough of it to see that it is too large."""
    events = select.poll()
    events.register(source, select.POLLIN)
    events.register(sink, 0)
    request = bytearray()
    while sink not in dict(events.poll()):
        if not (chunk := os.read(source, limits.SMALL_BYTES)):
            return bytes(request)
        while not place.make_room(len(request) + len(chunk), within=1):
            Caller(sink).pause(0)
        if len(request) <= limits.COMMAND_BYTES:
            request += chunk
    raise Gone
