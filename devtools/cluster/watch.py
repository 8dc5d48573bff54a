"""A watch of one kind in every namespace. It shares no code with the operator's, so it can judge the operator."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
import urllib3

from devtools.cluster.kube import ALL, ApiError, Kube, Object
from devtools.cluster.shell import HarnessError

# Takes the change (ADDED, MODIFIED or DELETED) and the object.
Listener = Callable[[str, Object], None]
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class _Watch:
    def __init__(self, kube: Kube, kind: str, listener: Listener, *, metadata_only: bool, relist: bool) -> None:
        self._kube, self._listener, self._relist = kube, listener, relist
        self._path = kube.path(kind, namespace=ALL)
        self._accept = {"Accept": METADATA if metadata_only else "application/json"}
        self._known: dict[str, Object] = {}
        self._version = "" if relist else kube.request("GET", self._path, limit=1)["metadata"]["resourceVersion"]
        self.stopped = threading.Event()
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            while not self.stopped.is_set():
                self._follow_or_recover()
        except Exception as failure:
            self.failure = failure

    def _follow_or_recover(self) -> None:
        try:
            if not self._version:
                self._list()
            self._follow()
        except (urllib3.exceptions.HTTPError, ConnectionError, ApiError, msgspec.DecodeError):
            if not self._relist:
                raise
            # The old resourceVersion is no place to resume from: etcd may have been compacted, or restored.
            self._version = ""
            self.stopped.wait(0.2)

    def _list(self) -> None:
        listed = self._kube.request("GET", self._path)
        for uid in self._known.keys() - {item["metadata"]["uid"] for item in listed["items"]}:
            self._tell("DELETED", self._known[uid])
        for item in listed["items"]:
            self._tell("MODIFIED" if item["metadata"]["uid"] in self._known else "ADDED", item)
        self._version = listed["metadata"]["resourceVersion"]

    def _follow(self) -> None:
        query = {"watch": 1, "allowWatchBookmarks": 1, "timeoutSeconds": 20, "resourceVersion": self._version}
        with self._kube.stream(self._path, self._accept, **query) as lines:
            for line in lines:
                event = msgspec.json.decode(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                self._version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._tell(event["type"], event["object"])

    def _tell(self, change: str, obj: Object) -> None:
        if change == "DELETED":
            self._known.pop(obj["metadata"]["uid"], None)
        elif self._relist:
            self._known[obj["metadata"]["uid"]] = obj
        if not self.stopped.is_set():
            self._listener(change, obj)


@contextmanager
def watching(
    kube: Kube, kind: str, listener: Listener, *, metadata_only: bool = False, relist: bool = False
) -> Iterator[None]:
    """Call the listener, in another thread, with each change from now on. A gap in the changes is an error.

    With `relist`, the listener also hears of the objects that exist already, and after a gap it hears what a new list
    shows. `metadata_only` costs the API server less than whole objects.
    """
    watch = _Watch(kube, kind, listener, metadata_only=metadata_only, relist=relist)
    threading.Thread(target=watch.run, daemon=True).start()
    try:
        yield
    finally:
        watch.stopped.set()
        if watch.failure:
            raise HarnessError(f"The watch of {kind} failed: {watch.failure!r}") from watch.failure
