"""The loop that turns troubles into messages, and a sender for each destination that has some."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from runreceipt.history.api import Delivery
from runreceipt.history.judgements import Judgements
from runreceipt.history.notify import delivery, destinations, outbox
from runreceipt.history.notify.destinations import Destination, Route
from runreceipt.history.options import Options
from runreceipt.history.store.database import Database, DatabaseError, get_state, set_state
from runreceipt.kube.backoff import Backoff
from runreceipt.kube.cache import Cache
from runreceipt.rules.troubles.trouble import Trouble

log = logging.getLogger(__name__)

T = TypeVar("T")

LOOK_SECONDS = 3
SENDS_AT_ONCE = 8
TURN_SECONDS = 0.005
BACKOFF = Backoff(first=4, longest=300)
FAILURES = "failed-deliveries"


class Notifier:
    def __init__(self, database: Database, cache: Cache, judgements: Judgements, options: Options) -> None:
        self.destinations: dict[str, Destination] = {}
        # Why the file of destinations cannot be used. The last good one stays in force.
        self.problem = ""
        # By destination.
        self.undelivered: dict[str, int] = {}
        self.failures: dict[str, Delivery] = {}
        self._database, self._cache, self._judgements, self._options = database, cache, judgements, options
        self._text: bytes | None = None
        self._loaded = False
        # Its own, so that slow destinations cannot take the threads that the archive writes with.
        self._threads = ThreadPoolExecutor(SENDS_AT_ONCE, "sender")
        self._senders: dict[str, asyncio.Task[None]] = {}

    async def _write(self, work: Callable[[sa.Connection], T]) -> T:
        def transaction() -> T:
            with self._database.writing() as connection:
                return work(connection)

        return await asyncio.to_thread(transaction)

    def _load(self) -> None:
        """The kubelet replaces the file when its Secret changes."""
        assert self._options.destinations is not None
        try:
            if (text := self._options.destinations.read_bytes()) == self._text:
                return
            self._text, found = text, destinations.parse(text)
            if bad := [name for name, each in found.items() if not delivery.understood(each.url)]:
                raise ValueError(f"Apprise does not understand the url of {', '.join(bad)}")
            self.destinations, self.problem, self._loaded = found, "", True
        except (OSError, ValueError) as error:
            if isinstance(error, OSError):
                self._text = None
            why = "its Secret, or the key destinations.yaml, is missing" if isinstance(error, OSError) else error
            if self.problem != (problem := f"The file of destinations cannot be used: {why}."):
                log.error(problem)
            self.problem = problem

    async def _present(self) -> list[tuple[Trouble, Route]]:
        present, turn_ends, now = [], 0.0, self._cache.clock()
        for key in self._cache.cronjob_keys():
            if time.perf_counter() >= turn_ends:
                await asyncio.sleep(0)
                turn_ends = time.perf_counter() + TURN_SECONDS
            if troubles := self._judgements.troubles(key, now):
                alerts = any(trouble.alert for trouble in troubles)
                notify = self._judgements.subject(key, now).settings.notify if alerts else destinations.OFF
                present += [(trouble, destinations.route(self.destinations, key[0], notify)) for trouble in troubles]
        return present

    async def _look(self) -> None:
        present, now, names = await self._present(), self._cache.clock(), list(self.destinations)
        self.undelivered = await self._write(lambda db: outbox.record(db, present, names, now, self._options.url))
        self.failures = {name: failure for name, failure in self.failures.items() if name in names}
        for name in self.undelivered:
            if name not in self._senders or self._senders[name].done():
                self._senders[name] = asyncio.create_task(self._send_all(name))

    async def _send_all(self, name: str) -> None:
        """In order, so that a recovery never arrives before its trouble."""
        failures = 0
        try:
            while letter := await self._write(lambda db: outbox.take(db, name, self._cache.clock(), self._options.url)):
                if name not in self.destinations:
                    return
                arguments = self.destinations[name].url, letter.message
                error = await asyncio.get_running_loop().run_in_executor(self._threads, delivery.send, *arguments)
                await self._note(name, letter, error)
                failures = failures + 1 if error else 0
                if error:
                    await asyncio.sleep(BACKOFF.after(failures))
        except DatabaseError:
            return  # the next look starts it again

    async def _note(self, name: str, letter: outbox.Letter, error: str) -> None:
        extra = {"destination": name, "id": letter.message.id}
        if error:
            log.warning("cannot deliver a notification", extra=extra | {"error": error})
            now = self._cache.clock().replace(microsecond=0)
            self.failures[name] = Delivery(destination=name, at=now, error=error, failing=True)
        else:
            log.info("delivered a notification", extra=extra)
            if name in self.failures:
                self.failures[name] = replace(self.failures[name], failing=False)
        failures = msgspec.json.encode(self.failures).decode()

        def write(connection: sa.Connection) -> None:
            set_state(connection, FAILURES, failures)
            if not error:
                outbox.sent(connection, letter)

        await self._write(write)

    async def run(self, synced: asyncio.Event) -> None:
        """Call it once the database is migrated. It never ends."""
        restored = False
        while self._options.destinations is not None:
            await asyncio.to_thread(self._load)
            # A half-filled cache would end troubles that are still there.
            await synced.wait()
            try:
                if not restored:
                    stored = await self._write(lambda db: get_state(db, FAILURES))
                    self.failures, restored = msgspec.json.decode(stored or "{}", type=dict[str, Delivery]), True
                if self._loaded and not self._cache.joining:
                    await self._look()
            except DatabaseError:
                pass  # the archive reports it
            await asyncio.sleep(LOOK_SECONDS)
        await asyncio.Future()
