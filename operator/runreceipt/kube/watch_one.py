"""Follow one object by name, which is all that RBAC by resourceName allows."""

from collections.abc import Callable
from typing import Generic, TypeVar

from runreceipt.kube.client import Client
from runreceipt.kube.store import Store
from runreceipt.kube.watch import Watch
from runreceipt.model.base import Object

T = TypeVar("T", bound=Object)


class WatchOne(Generic[T]):
    def __init__(self, client: Client, kind: type[T], namespace: str, name: str) -> None:
        self.namespace, self.name = namespace, name
        self.store = Store[T]()
        self.watch = Watch(client, kind, self.store, namespace=namespace, fields=f"metadata.name={name}")

    @property
    def current(self) -> T | None:
        return self.store.get(self.namespace, self.name)

    def on_change(self, callback: Callable[[], None]) -> None:
        self.store.listeners.append(lambda _old, _new: callback())
