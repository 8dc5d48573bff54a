"""Each CronJob's troubles, judged again only when something that they rest on has changed."""

import logging
from datetime import datetime, timedelta
from typing import NamedTuple

from runreceipt.kube.cache import Cache
from runreceipt.kube.store import Key
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.effect import SideEffect
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules.facts import Uncached
from runreceipt.rules.snapshot import Snapshot
from runreceipt.rules.troubles import findings
from runreceipt.rules.troubles.judgement import judge
from runreceipt.rules.troubles.subject import Subject
from runreceipt.rules.troubles.trouble import Trouble

log = logging.getLogger(__name__)

# A trouble can also rest on another CronJob's objects, such as the receipt of the run that blocks it.
TROUBLED_FOR = timedelta(seconds=10)


class _Judged(NamedTuple):
    troubles: tuple[Trouble, ...]
    until: datetime | None


class Judgements:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._judged: dict[Key, _Judged] = {}
        self._takeovers: dict[Key, findings.Takeovers] = {}
        cache.cronjobs.listeners.append(self._on_cronjob)
        cache.receipts.listeners.append(self._on_receipt)
        cache.effects.listeners.append(self._on_effect)
        cache.namespaces.listeners.append(self._on_namespace)
        for store in (cache.policies, cache.cluster_policies, cache.run_freezes, cache.cluster_freezes):
            store.listeners.append(self._on_rule)

    def _on_rule(self, old: Object | None, new: Object | None) -> None:
        """The operator rewrites a policy's status often, which changes no generation."""
        if not (old and new and old.metadata.generation == new.metadata.generation):
            self.forget()

    def forget(self) -> None:
        self._judged.clear()

    def _on_cronjob(self, old: CronJob | None, new: CronJob | None) -> None:
        for cronjob in filter(None, (old, new)):
            self._judged.pop(cronjob.key, None)

    def _on_receipt(self, old: RunReceipt | None, new: RunReceipt | None) -> None:
        receipt = new or old
        assert receipt is not None
        self._judged.pop(key := (receipt.namespace, receipt.spec.cron_job), None)
        if found := findings.takeovers([receipt], self._takeovers.pop(key, frozenset()), self._cache.clock()):
            self._takeovers[key] = found

    def _on_effect(self, old: SideEffect | None, new: SideEffect | None) -> None:
        for effect in filter(None, (old, new)):
            self._judged.pop((effect.namespace, effect.status.cron_job), None)

    def _on_namespace(self, old: Namespace | None, new: Namespace | None) -> None:
        if old and new and old.metadata.labels != new.metadata.labels:
            self.forget()

    def subject(self, key: Key, now: datetime) -> Subject:
        return Subject.of(Snapshot(self._cache, Uncached(), *key, now))

    def troubles(self, key: Key, now: datetime) -> tuple[Trouble, ...]:
        """`key` is one of `cache.cronjob_keys()`."""
        kept = self._judged.get(key)
        if kept is None or (kept.until is not None and kept.until <= now):
            try:
                subject = self.subject(key, now)
                troubles = tuple(judge(subject, self._takeovers.get(key, frozenset())))
                times = [subject.next_wake, now + TROUBLED_FOR if troubles else None]
                kept = _Judged(troubles, min(filter(None, times), default=None))
            except Exception:  # one broken CronJob must not silence the others
                log.exception("cannot judge a CronJob", extra={"namespace": key[0], "cronjob": key[1]})
                kept = _Judged(kept.troubles if kept else (), now + 6 * TROUBLED_FOR)
            self._judged[key] = kept
        return kept.troubles
