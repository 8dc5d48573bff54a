"""A work queue: each key is worked on by one worker at a time, and again if it was asked for meanwhile."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)

LONGEST_BACKOFF_SECONDS = 30
# The loop's clock and the wall clock drift apart, so a long wait is taken in parts.
LONGEST_SLEEP_SECONDS = 3600


class Retry(Exception):
    """The work failed in a way that has been reported, and is to be tried again."""


class WorkQueue(Generic[K]):
    def __init__(self, work: Callable[[K], Awaitable[float | None]], *, workers: int) -> None:
        """`work` returns in how many seconds it wants the key again, if at all."""
        self._work, self._workers = work, workers
        # Dicts as ordered sets. Runs wait on the urgent keys; the others only bring records up to date.
        self._urgent: dict[K, None] = {}
        self._routine: dict[K, None] = {}
        self._busy: set[K] = set()
        self._again: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._failures: dict[K, int] = {}
        self._waiting = asyncio.Semaphore(0)
        self._turn = 0

    def __len__(self) -> int:
        return len(self._urgent) + len(self._routine) + len(self._busy)

    def add(self, key: K, urgent: bool = True) -> None:
        if key in self._busy:
            self._again.add(key)
        elif key in self._routine:
            if urgent:
                self._urgent[key] = self._routine.pop(key)
        elif key not in self._urgent:
            (self._urgent if urgent else self._routine)[key] = None
            self._waiting.release()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(self._workers):
                tasks.create_task(self._serve())

    async def _serve(self) -> None:
        while True:
            await self._waiting.acquire()
            self._turn += 1
            line = self._urgent if self._urgent and (self._turn % 8 or not self._routine) else self._routine
            key = next(iter(line))
            del line[key]
            self._busy.add(key)
            if timer := self._timers.pop(key, None):
                timer.cancel()
            delay = await self._attempt(key)
            self._busy.discard(key)
            if key in self._again:
                self._again.discard(key)
                self.add(key)
            elif delay is not None:
                loop = asyncio.get_running_loop()
                self._timers[key] = loop.call_later(min(delay, LONGEST_SLEEP_SECONDS), self.add, key, False)
            await asyncio.sleep(0)

    async def _attempt(self, key: K) -> float | None:
        try:
            delay = await self._work(key)
        except Exception as error:
            if not isinstance(error, Retry):
                log.exception("unexpected failure", extra={"key": key})
            failures = self._failures[key] = min(self._failures.get(key, 0) + 1, 10)
            return float(min(0.1 * 2**failures, LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1))
        self._failures.pop(key, None)
        return delay
