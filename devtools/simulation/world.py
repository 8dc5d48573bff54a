"""A clock and a compare-and-swap register for each object, on which the pure rules can be run step by step.

Nothing here speaks the Kubernetes API: it orders facts and writes in ways that a real cluster cannot be made to.
"""

import itertools
from collections import defaultdict
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from runreceipt.kube.cache import Cache, job_uid_of
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.config import Config
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.facts import Find, Get, ReadNeeded, Step, Uncached
from runreceipt.rules.reconcile.plan import plan
from runreceipt.rules.snapshot import Snapshot

NAMESPACE = "news"


class Lost(Exception):
    """The write lost its compare-and-swap."""


def _merged(base, changes):
    if not isinstance(changes, dict):
        return changes
    return {**(base or {}), **{key: _merged((base or {}).get(key), value) for key, value in changes.items()}}


class World:
    def __init__(self, now, *, compare=True):
        self.now, self.compare = now, compare
        self.objects = defaultdict(dict)
        self.changes = defaultdict(list)
        self.on_write = lambda before, after: None
        self._numbers = itertools.count(1)

    def wait(self, **span):
        self.now += timedelta(**span)

    def all(self, kind):
        return list(self.objects[kind].values())

    def get(self, kind, name, namespace=NAMESPACE):
        return self.objects[kind].get((namespace, name))

    def put(self, obj):
        number, meta = next(self._numbers), obj.metadata
        meta = replace(
            meta,
            resource_version=str(number),
            uid=meta.uid or f"{number:08}-uid",
            creation_timestamp=meta.creation_timestamp or self.now.replace(microsecond=0),
        )
        obj, before = replace(obj, metadata=meta), self.objects[type(obj)].get(obj.key)
        self.objects[type(obj)][obj.key] = obj
        self.changes[type(obj)].append((obj, True))
        self.on_write(before, obj)
        return obj

    def remove(self, obj):
        del self.objects[type(obj)][obj.key]
        last = replace(obj, metadata=replace(obj.metadata, resource_version=str(next(self._numbers))))
        self.changes[type(obj)].append((last, False))

    def read(self, read):
        if isinstance(read, Find) and read.kind is Pod:  # a pod's shape keeps its owner, and not the label
            return [pod for pod in self.all(Pod) if job_uid_of(pod) == read.value]
        if isinstance(read, Find):
            return [obj for obj in self.all(read.kind) if obj.metadata.labels.get(read.label) == read.value]
        return self.get(read.kind, read.name, read.namespace)

    def write(self, write):
        obj = write.obj
        current = self.objects[type(obj)].get(obj.key)
        if (current is None) != (write.verb == "create"):
            raise Lost
        if current and self.compare and current.metadata.resource_version != obj.metadata.resource_version:
            raise Lost
        if write.verb == "delete":
            return self.remove(current)
        if write.verb == "patch":
            obj = msgspec.convert(_merged(msgspec.to_builtins(current), write.changes), type(obj))
        return self.put(obj)


class Replica:
    """A cache that hears of each kind's changes as late as the test likes."""

    def __init__(self, world, config=None, installed_at=None):
        self.world = world
        self.cache = Cache(config or Config(), clock=lambda: world.now)
        self.cache.installed_at = installed_at or world.now
        self._heard = {kind: len(world.changes[kind]) for kind in self.cache.stores}
        for kind, store in self.cache.stores.items():
            for obj in world.all(kind):
                store.put(obj)

    def hear(self, kinds=None):
        for kind in kinds or self.cache.stores:
            store, changes = self.cache.stores[kind], self.world.changes[kind]
            for obj, present in changes[self._heard[kind] :]:
                (store.put if present else store.remove)(obj)
            self._heard[kind] = len(changes)

    def _read(self, read):
        store = self.cache.stores.get(read.kind)
        yield
        found = self.world.read(read)
        yield
        for obj in found if isinstance(read, Find) else [found]:
            if store is not None and obj is not None:
                store.put(obj)
        return found

    def drive(self, decide):
        """A generator that pauses before and after each read and write. To drop it is to crash there."""
        uncached = Uncached()
        for _ in range(60):
            try:
                step = decide(uncached)
            except ReadNeeded as needed:
                uncached[needed.read] = yield from self._read(needed.read)
                continue
            if not step.writes:
                return step.answer
            for write in step.writes:
                uncached.clear()
                read, store = Get(type(write.obj), *write.obj.key), self.cache.stores[type(write.obj)]
                yield
                try:
                    after = self.world.write(write)
                except Lost:
                    uncached[read] = yield from self._read(read)
                    break
                yield
                if after is None:
                    store.remove(write.obj)
                else:
                    uncached[read] = after
                    store.put(after)
        return None

    def snapshot(self, cronjob, uncached=None):
        return Snapshot(self.cache, Uncached() if uncached is None else uncached, NAMESPACE, cronjob, self.world.now)

    def reconcile(self, cronjob):
        def decide(uncached):
            planned = plan(self.snapshot(cronjob, uncached))
            return Step(planned.writes, planned)

        return self.drive(decide)

    def request(self, rule, pod, request):
        def decide(uncached):
            receipt = next(iter(self.cache.receipts.find("job", job_uid_of(pod))), None)
            return rule(self.snapshot(receipt.spec.cron_job, uncached), receipt, pod, request) if receipt else Step([])

        return self.drive(decide)


def finished(process):
    """Run a process with nothing in between, and give its result."""
    while True:
        try:
            next(process)
        except StopIteration as end:
            return end.value


def receipts(world, cronjob=None):
    found = [r for r in world.all(RunReceipt) if cronjob in (None, r.spec.cron_job)]
    return sorted(found, key=lambda r: (r.status.slots.first, r.name))
