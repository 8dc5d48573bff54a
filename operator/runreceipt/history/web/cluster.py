"""The cluster as it is now, from the service's caches, judged by the code that the plugin uses."""

import asyncio
import dataclasses
import logging
from collections.abc import Callable, Container
from datetime import datetime, timedelta
from typing import NamedTuple

from runreceipt.kube.cache import Cache
from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.effect import SideEffect
from runreceipt.model.freeze import Freeze
from runreceipt.model.policy import Policy
from runreceipt.model.receipt import HoldMode, Phase, Reason, RunReceipt
from runreceipt.rules.gate.freeze import Span
from runreceipt.rules.troubles.subject import Caches, Fleet, Key, Subject
from runreceipt.views import by_cronjob
from runreceipt.views.by_cronjob import Account

log = logging.getLogger(__name__)

_WARM_SECONDS = 2
# A judgement can depend on another CronJob's receipts, whose changes do not mark it as outdated.
_TROUBLE_LASTS = timedelta(seconds=30)
_JUDGED_AT_ONCE = 25


class CachedFleet(Fleet):
    """Reads the caches when asked, so that one CronJob costs the same in a fleet of any size."""

    def __init__(self, cache: Cache, readable: Container[str] | None = None) -> None:
        super().__init__((), ())
        self._cache, self._readable = cache, readable

    def _sees(self, namespace: str) -> bool:
        return self._readable is None or namespace in self._readable

    def receipt(self, namespace: str, name: str) -> RunReceipt | None:
        return self._cache.receipt(namespace, name) if self._sees(namespace) else None

    def receipts_of(self, namespace: str, cronjob: str) -> list[RunReceipt]:
        return self.subject(namespace, cronjob, self._cache.clock()).receipts

    def receipts_in(self, namespace: str, queue: str) -> list[RunReceipt]:
        return self._cache.receipts_in(namespace, queue) if self._sees(namespace) else []

    def unsettled_of(self, namespace: str, cronjob: str) -> list[SideEffect]:
        return self._cache.unsettled_of(namespace, cronjob) if self._sees(namespace) else []

    def freezes_of(self, cronjob: CronJob, now: datetime) -> list[Span]:
        return Caches(self._cache).freezes_of(cronjob, now)

    def subject(self, namespace: str, name: str, now: datetime) -> Subject:
        cronjobs = filter(None, [self._cache.cronjob(namespace, name)])
        own = self._sees(namespace) and by_cronjob.gather(self._cache.receipts_of(namespace, name), cronjobs, now=now)
        return dataclasses.replace(own[0].subject if own else Fleet((), ()).subject(namespace, name, now), others=self)


class Brief(NamedTuple):
    """What it takes to count, filter and sort a CronJob. Tuples sort with the most urgent first."""

    urgency: tuple[int, ...]
    namespace: str
    name: str
    team: str
    # One of `looks.STATES`.
    state: str
    cause: str
    # Of its latest run that went through the gate.
    lock: str
    lease: str
    outdated_at: datetime | None


def state_of(account: Account) -> str:
    if account.severity:
        return account.severity.value
    if account.subject.deleted:
        return "deleted"
    # The slot of a suspended CronJob waits too, until it is skipped.
    active = any(not r.final and r.status.reason != Reason.SUSPENDED for r in account.receipts)
    if account.subject.suspended and not active:
        return "suspended"
    if (focus := account.focus) is None:
        return "new"
    if focus.final and focus.status.phase != Phase.SUCCEEDED:
        return "behind"
    return "active" if active else "ok"


class Cluster:
    def __init__(self, cache: Cache, team_of: Callable[[str, str], str]) -> None:
        self.cache, self.team_of = cache, team_of
        self._briefs: dict[Key, Brief] = {}
        self._judging = asyncio.Lock()
        cache.cronjobs.listeners.append(lambda old, new: self._forget(*(one.key for one in (old, new) if one)))
        cache.receipts.listeners.append(
            lambda old, new: self._forget(*((one.namespace, one.spec.cron_job) for one in (old, new) if one))
        )
        cache.effects.listeners.append(
            lambda old, new: self._forget(*((one.namespace, one.status.cron_job) for one in (old, new) if one))
        )
        cache.namespaces.listeners.append(
            lambda old, new: self._forget(*(key for key in self._briefs if old and key[0] == old.name))
        )
        cache.run_freezes.listeners.append(self._on_rule)
        cache.cluster_freezes.listeners.append(self._on_rule)
        cache.policies.listeners.append(self._on_rule)
        cache.cluster_policies.listeners.append(self._on_rule)

    def _on_rule(self, old: Freeze | Policy | None, new: Freeze | Policy | None) -> None:
        changed = new or old
        if changed and not (old and new and old.spec == new.spec):
            self._forget(*(key for key in self._briefs if changed.namespace in ("", key[0])))

    def _forget(self, *keys: Key) -> None:
        for key in keys:
            self._briefs.pop(key, None)

    def namespace_uid(self, name: str) -> str:
        namespace = self.cache.namespaces.get("", name)
        return namespace.uid if namespace else ""

    def account(self, namespace: str, name: str, readable: Container[str] | None, now: datetime) -> Account:
        """It is empty if the namespace is not among those that are readable."""
        return Account(namespace, name, CachedFleet(self.cache, readable), now)

    async def briefs(self, readable: Container[str] | None = None) -> list[Brief]:
        """In no order. Only the CronJobs that have changed are judged again."""
        found, judged, now = [], 0, self.cache.clock()
        async with self._judging:
            for key in self.cache.cronjob_keys():
                if readable is not None and key[0] not in readable:
                    continue
                brief = self._briefs.get(key)
                if brief is None or (brief.outdated_at and brief.outdated_at <= now):
                    brief = self._briefs[key] = self._brief(key, now)
                    if (judged := judged + 1) % _JUDGED_AT_ONCE == 0:
                        await asyncio.sleep(0)
                found.append(brief)
        return found

    def _brief(self, key: Key, now: datetime) -> Brief:
        try:
            return self._judged(self.account(*key, None, now))
        except Exception:  # one CronJob must not take the fleet's page with it
            log.exception("cannot judge %s/%s", *key)
            return Brief((0,), *key, self.team_of(*key), "warning", "", "", "", now + _TROUBLE_LASTS)

    def _judged(self, account: Account) -> Brief:
        holds = [r.status.hold for r in account.receipts if r.status.hold and r.status.hold.mode != HoldMode.WITNESS]
        cause = account.focus.status.cause if account.focus else None
        ends = [account.now + _TROUBLE_LASTS if account.troubles else None, account.subject.next_wake]
        return Brief(
            account.urgency,
            account.namespace,
            account.name,
            self.team_of(account.namespace, account.name),
            state_of(account),
            cause.reason if cause else "",
            holds[-1].name if holds else "",
            names.first_seat(holds[-1].lease) if holds else "",
            min(filter(None, ends), default=None),
        )

    async def keep_warm(self) -> None:
        """Judge CronJobs as they change, so that no viewer waits for the whole fleet to be judged."""
        while True:
            await self.briefs()
            await asyncio.sleep(_WARM_SECONDS)
