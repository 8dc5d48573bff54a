"""Posts Events, as best it can. A namespace with many, or one that refuses them slowly, delays only its own."""

import logging

from runreceipt.kube.client import ApiError, Client, Conflict
from runreceipt.kube.store import Key
from runreceipt.kube.workqueue import WorkQueue
from runreceipt.model.builtin.events import Event

log = logging.getLogger(__name__)

PENDING_PER_NAMESPACE = 1000


class EventPosts:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._pending: dict[str, dict[str, Event]] = {}
        self.queue = WorkQueue(self._post, workers=4, per_namespace=1)

    def add(self, event: Event) -> None:
        pending = self._pending.setdefault(event.namespace, {})
        if len(pending) < PENDING_PER_NAMESPACE and event.name not in pending:
            pending[event.name] = event
            self.queue.add(event.key)

    async def _post(self, key: Key) -> None:
        namespace, name = key
        event = self._pending[namespace].pop(name)
        if not self._pending[namespace]:
            del self._pending[namespace]
        try:
            await self._client.create(event)
        except Conflict:
            return  # it has been posted before
        except ApiError as error:
            log.warning("cannot post an Event", extra={"namespace": namespace, "error": str(error)})
