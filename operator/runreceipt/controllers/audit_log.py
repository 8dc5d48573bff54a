"""What follows a write: the audit log, the counters and Warning Events. All are best effort."""

import asyncio
import logging

from runreceipt.kube.cache import Cache
from runreceipt.kube.client import ApiError, Client, Conflict
from runreceipt.metrics import Metrics
from runreceipt.model.action import RunAction
from runreceipt.model.base import Object, manifest
from runreceipt.model.builtin.events import Event
from runreceipt.model.effect import SideEffect
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.receipts import events

log = logging.getLogger(__name__)
audit = logging.getLogger("runreceipt.audit")

PENDING_EVENTS = 1000


class AuditLog:
    def __init__(self, client: Client, cache: Cache, metrics: Metrics) -> None:
        self._client, self._cache, self._metrics = client, cache, metrics
        self._events: asyncio.Queue[Event] = asyncio.Queue(PENDING_EVENTS)

    def written(self, before: Object | None, after: Object) -> None:
        if isinstance(after, RunReceipt):
            self._receipt(before if isinstance(before, RunReceipt) else None, after)
        elif isinstance(after, RunAction):
            audit.info("action", extra={"namespace": after.namespace, "action": manifest(after)})
        elif isinstance(after, SideEffect):
            self._metrics.effect_written(after)

    def _receipt(self, before: RunReceipt | None, after: RunReceipt) -> None:
        if after.final and not (before and before.final):
            receipt = manifest(after)
            receipt["status"].pop("history", None)
            audit.info("receipt", extra={"namespace": after.namespace, "receipt": receipt})
            self._metrics.run_ended(after)
        for event in events.warnings(before, after, self._cache.clock()):
            if not self._events.full():
                self._events.put_nowait(event)

    async def run(self) -> None:
        while True:
            event = await self._events.get()
            try:
                await self._client.create(event)
            except Conflict:
                continue
            except ApiError as error:
                log.warning("cannot post an Event", extra={"namespace": event.namespace, "error": str(error)})
