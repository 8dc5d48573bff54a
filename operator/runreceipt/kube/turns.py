"""A limit on how much of a replica one namespace can use at a time."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator


class Crowded(Exception):
    """Too many are waiting for a turn already."""


class Turns:
    """For each name, `at_once` callers go ahead, and up to `waiting` more wait in order."""

    def __init__(self, at_once: int, waiting: int) -> None:
        self._at_once, self._most = at_once, at_once + waiting
        self._turns: dict[str, asyncio.Semaphore] = {}
        self._callers: Counter[str] = Counter()

    @contextlib.asynccontextmanager
    async def take(self, name: str) -> AsyncIterator[None]:
        if self._callers[name] >= self._most:
            raise Crowded
        self._callers[name] += 1
        try:
            async with self._turns.setdefault(name, asyncio.Semaphore(self._at_once)):
                yield
        finally:
            self._callers[name] -= 1
            if not self._callers[name]:
                del self._callers[name], self._turns[name]
