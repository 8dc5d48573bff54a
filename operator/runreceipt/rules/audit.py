"""What is risky about a set of CronJobs, each finding with its fix."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from runreceipt.formats import cron
from runreceipt.formats.durations import show
from runreceipt.model import names
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.builtin.common import TemplateMeta
from runreceipt.model.policy import ClusterRunPolicy, Policy
from runreceipt.model.receipt import RunReceipt, ThresholdSource
from runreceipt.model.settings import Settings, Takeover, Work
from runreceipt.rules.receipts import outcomes
from runreceipt.rules.settings import effective, policies, validation
from runreceipt.rules.settings.validation import Context

_DAY = timedelta(days=1)
_CONCURRENCY = ("Allow", "Forbid", "Replace")
_SLOTS_SAMPLED = 50
_LONGEST_SECONDS = 10**10


class Finding(NamedTuple):
    subject: Object
    check: str
    message: str
    fix: str


@dataclass
class Inventory:
    """The objects of a cluster, or of some files."""

    cronjobs: list[CronJob] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    policies: list[Policy] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    receipts: list[RunReceipt] = field(default_factory=list)


class _Subject(NamedTuple):
    cronjob: CronJob
    context: Context
    settings: Settings
    schedule: cron.Schedule | None
    # The shortest gap between its coming slots.
    interval: timedelta | None
    receipts: Sequence[RunReceipt]
    jobs: Sequence[Job]

    @property
    def lock(self) -> tuple[str, str] | None:
        if lock := self.settings.lock:
            return "" if lock.startswith(names.CLUSTER_LOCK) else self.cronjob.namespace, lock
        exclusive = self.cronjob.spec.concurrency_policy != "Allow"
        return (self.cronjob.namespace, f"/{self.cronjob.name}") if exclusive else None


def findings(inventory: Inventory, controller_zone: str, now: datetime) -> list[Finding]:
    labels = {namespace.name: namespace.metadata.labels for namespace in inventory.namespaces}
    receipts: dict[tuple[str, str], list[RunReceipt]] = defaultdict(list)
    jobs: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for receipt in inventory.receipts:
        receipts[receipt.namespace, receipt.spec.cron_job].append(receipt)
    for job in inventory.jobs:
        if owner := job.metadata.controller("CronJob"):
            jobs[job.namespace, owner.name].append(job)

    found = [finding for namespace in inventory.namespaces for finding in _of_namespace(namespace)]
    found += [_split(one, "invalid-policy", fault) for one in inventory.policies for fault in policies.faults(one)]
    subjects, sharing = [], defaultdict(list)
    for cronjob in inventory.cronjobs:
        named = {"kubernetes.io/metadata.name": cronjob.namespace, **labels.get(cronjob.namespace, {})}
        context, template = Context(named, inventory.policies), cronjob.spec.job_template
        annotations = cronjob.metadata.annotations, template.metadata.annotations
        chosen = effective.resolve(*annotations, context.governing(cronjob), parallelism=template.spec.parallelism)
        try:
            zone = controller_zone if cronjob.spec.time_zone is None else cronjob.spec.time_zone
            schedule = cron.parse(cronjob.spec.schedule, zone)
        except cron.ScheduleError as error:
            schedule = None
            found.append(Finding(cronjob, "invalid-schedule", str(error), "mend spec.schedule or spec.timeZone"))
        interval = _shortest_gap(schedule, now) if schedule else None
        subjects.append(
            _Subject(cronjob, context, chosen, schedule, interval, receipts[cronjob.key], jobs[cronjob.key])
        )
        sharing[subjects[-1].lock].append(subjects[-1])
    for subject in subjects:
        found += _of_schedule(subject, now)
        found += _of_concurrency(subject)
        found += _of_durations(subject, now)
        found += _of_window(subject, sharing[subject.lock] if subject.lock else ())
        found += _of_settings(subject)
        found += _of_policies(subject)
    return found


def is_certain(message: str, context: Context) -> bool:
    """With no ClusterRunPolicy in sight, as for a tenant or in an application's files, a grant may well exist."""
    return "no ClusterRunPolicy grants" not in message or any(isinstance(p, ClusterRunPolicy) for p in context.policies)


def _split(subject: Object, check: str, text: str) -> Finding:
    """From a message of the webhook's, which ends with its own fix."""
    if nearest := re.fullmatch(r"(.*); (the nearest .*)", text, re.DOTALL):
        return Finding(subject, check, nearest[1], f"correct it: {nearest[2]}")
    if told := re.fullmatch(r"(.*): ((?:make|move|write|remove|set|label|use) .*)", text, re.DOTALL):
        return Finding(subject, check, told[1], told[2])
    return Finding(subject, check, text, "correct it, or remove it")


@lru_cache(maxsize=1024)
def _shortest_gap(schedule: cron.Schedule, now: datetime) -> timedelta | None:
    """By the clock on the wall, so that a day on which it changes does not count as short."""
    slots, steady = [now], replace(schedule, zone=ZoneInfo("UTC"))
    while len(slots) <= _SLOTS_SAMPLED and (slot := steady.after(slots[-1])):
        slots.append(slot)
    return min((later - earlier for earlier, later in pairwise(slots[1:])), default=None)


def _of_namespace(namespace: Namespace) -> Iterator[Finding]:
    label, annotation = (
        pairs.get(names.GUARD) for pairs in (namespace.metadata.labels, namespace.metadata.annotations)
    )
    if label is None and annotation is not None:
        yield Finding(namespace, "guard-misplaced", f"{names.GUARD} does nothing as an annotation", "make it a label")
    elif label is not None and label not in (*policies.GUARD_ON, *policies.GUARD_OFF):
        message = f'the label {names.GUARD}: "{label}" does nothing'
        yield Finding(namespace, "guard-misplaced", message, 'write "true" or "false"')


def _of_concurrency(subject: _Subject) -> Iterator[Finding]:
    cronjob, chosen = subject.cronjob, subject.settings
    concurrency, job = cronjob.spec.concurrency_policy, cronjob.spec.job_template.spec
    if concurrency not in _CONCURRENCY:
        message = f"the API server refuses concurrencyPolicy {concurrency!r}"
        yield Finding(cronjob, "invalid-concurrency", message, "write Allow, Forbid or Replace, in that letter case")
    always_stopped = chosen.takeover == Takeover.WHEN_STALE or (
        chosen.takeover == Takeover.WHEN_SAFE and chosen.idempotent
    )
    if concurrency == "Forbid" and job.active_deadline_seconds is None and not (always_stopped and chosen.stale_after):
        yield Finding(
            cronjob,
            "forbid-without-deadline",
            "it is Forbid and its Jobs have no deadline, so one that hangs or cannot start blocks every later slot",
            "set spec.jobTemplate.spec.activeDeadlineSeconds above its longest honest run",
        )


def _of_durations(subject: _Subject, now: datetime) -> Iterator[Finding]:
    """From its receipts, or with none, from the Jobs that Kubernetes has kept."""
    runs = [timedelta(seconds=past.seconds) for past in outcomes.history(subject.receipts) if past.seconds is not None]
    runs += [now - r.status.started_at for r in subject.receipts if not r.final and r.status.started_at]
    for job in () if subject.receipts else subject.jobs:
        if job.status.start_time and not job.spec.suspend:
            runs.append(((job.outcome and job.outcome.last_transition_time) or now) - job.status.start_time)
    interval = subject.interval
    if interval and (long := [took for took in runs if took > interval]):
        effects = {"Forbid": "slots start late or are skipped", "Replace": "runs are stopped before they finish"}
        effect = effects.get(subject.cronjob.spec.concurrency_policy, "runs overlap, or queue for their lock")
        yield Finding(
            subject.cronjob,
            "outlasts-interval",
            f"{len(long)} of its last {len(runs)} runs outlasted its interval of {show(interval)}, so {effect};"
            f" the longest took {show(max(long))}",
            f"leave more than {show(max(long))} between slots, or make the runs shorter",
        )


def _of_window(subject: _Subject, holders: Iterable[_Subject]) -> Iterator[Finding]:
    deadline = subject.cronjob.spec.starting_deadline_seconds
    window = subject.settings.window or (
        None if deadline is None else timedelta(seconds=min(max(deadline, 0), _LONGEST_SECONDS))
    )
    window = window or subject.interval
    if subject.settings.work != Work.PUBLISH or not window:
        return
    for holder in holders:
        job = holder.cronjob.spec.job_template.spec
        threshold, source = outcomes.stale_threshold(holder.settings, job, holder.interval, holder.receipts)
        if threshold <= window:
            continue
        own = holder is subject
        who = "its own run" if own else f"{holder.cronjob.namespace}/{holder.cronjob.name}"
        origin = {
            ThresholdSource.SETTING: "stale-after",
            ThresholdSource.ACTIVE_DEADLINE: "from activeDeadlineSeconds",
            ThresholdSource.LEARNED: "learned",
        }[source]
        yield Finding(
            subject.cronjob,
            "stale-after-exceeds-window",
            f"{who} can hold the lock for {show(threshold)} ({origin}) before it counts as stale, and the publish"
            f" window closes after {show(window)}",
            f"set {names.PREFIX}stale-after below {show(window)}{'' if own else f' on {holder.cronjob.name}'},"
            f" or widen {names.PREFIX}window",
        )


@lru_cache(maxsize=64)
def _clock_changes(zone: ZoneInfo, today: date) -> list[datetime]:
    """The start of each UTC day in the coming year during which the zone's offset changes."""
    days = [datetime(today.year, today.month, today.day, tzinfo=UTC) + n * _DAY for n in range(366)]
    return [day for day in days if day.astimezone(zone).utcoffset() != (day + _DAY).astimezone(zone).utcoffset()]


def _slots(schedule: cron.Schedule, start: datetime, end: datetime) -> Iterator[datetime]:
    while (slot := schedule.after(start)) and slot < end:
        yield (start := slot)


@lru_cache(maxsize=1024)
def _shifted(schedule: cron.Schedule, today: date) -> tuple[list[datetime], list[datetime]]:
    """The wall-clock times that clock changes take from the schedule, and those that they give it twice."""
    lost, twice = [], []
    for day in _clock_changes(schedule.zone, today):
        real = _slots(schedule, day - 3 * _DAY, day + 4 * _DAY)
        fired = Counter(slot.astimezone(schedule.zone).replace(tzinfo=UTC) for slot in real)
        meant = list(_slots(replace(schedule, zone=ZoneInfo("UTC")), day - 2 * _DAY, day + 3 * _DAY))
        lost += [wall for wall in meant if not fired[wall]]
        twice += [wall for wall in meant if fired[wall] > 1]
    return lost, twice


def _of_schedule(subject: _Subject, now: datetime) -> Iterator[Finding]:
    cronjob, schedule = subject.cronjob, subject.schedule
    if schedule is None:
        return
    if schedule.zone_in_text:
        message = "the API server refuses a TZ= or CRON_TZ= prefix on a new CronJob"
        yield Finding(cronjob, "invalid-schedule", message, f"drop it, and set spec.timeZone to {schedule.zone.key}")
    deadline = cronjob.spec.starting_deadline_seconds
    if schedule.after(now) is None and not cronjob.spec.suspend:
        fix = "mend spec.schedule, or set spec.suspend if it is only run by hand"
        yield Finding(cronjob, "never-runs", f"no date matches the schedule {cronjob.spec.schedule!r}", fix)
    elif deadline is not None and deadline < (schedule.every.total_seconds() if schedule.every else 1):
        fix = f"raise it above {show(schedule.every) if schedule.every else '10'}, or remove it"
        yield Finding(cronjob, "never-runs", f"no slot can start within startingDeadlineSeconds: {deadline}", fix)
    # A schedule that fires in every hour keeps its pace through a change.
    if schedule.every or len(schedule.hours) == 24:
        return
    lost, twice = _shifted(schedule, now.date())
    move = "move it to an hour that the clock change leaves alone, or set spec.timeZone to Etc/UTC"
    if lost:
        message = f"daylight saving in {schedule.zone.key} drops its {lost[0]:%H:%M} slot on {lost[0]:%Y-%m-%d}"
        yield Finding(cronjob, "dst-skip", f"{message}, and Kubernetes does not make it up", move)
    if twice and not (subject.settings.duplicate_key and subject.context.guarded(cronjob)):
        message = f"daylight saving in {schedule.zone.key} runs its {twice[0]:%H:%M} slot twice on {twice[0]:%Y-%m-%d}"
        key = "{date}" if len(schedule.hours) == 1 else "{hour}"
        guard = f'; or guard it, with {names.PREFIX}duplicate-key: "{key}"' if len(schedule.minutes) == 1 else ""
        yield Finding(cronjob, "dst-repeat", message, move + guard)


def _of_settings(subject: _Subject) -> Iterator[Finding]:
    cronjob, context = subject.cronjob, subject.context
    reviewed = validation.of_settings(cronjob, None, context)
    yield from (_split(cronjob, "invalid-setting", text) for text in reviewed.refusals if is_certain(text, context))
    for text in reviewed.warnings:
        yield _split(
            cronjob, "guard-misplaced" if f"{names.GUARD}" in re.split(r"[ :]", text) else "ignored-setting", text
        )
    template = cronjob.spec.job_template
    if names.GUARD in (template.spec.template.metadata or TemplateMeta()).annotations and not context.guarded(cronjob):
        message = f"{names.GUARD} does nothing as an annotation of the pod template"
        yield Finding(cronjob, "guard-misplaced", message, "make it a label, in spec.jobTemplate.metadata.labels")
    if context.guarded(cronjob):
        why = (
            "Jobs in kube-system are never guarded"
            if cronjob.namespace == "kube-system"
            else policies.ungated(cronjob, True)
        )
        if why and template.metadata.labels.get(names.GUARD):
            yield Finding(cronjob, "guard-misplaced", f"its guard label does nothing: {why}", "remove the label")


def _of_policies(subject: _Subject) -> Iterator[Finding]:
    cronjob, context = subject.cronjob, subject.context
    for one in context.governing(cronjob):
        broken = [*policies.violations(cronjob, context.guarded(cronjob), one)]
        broken += filter(None, [policies.evasion(cronjob, context.namespace_labels, one)])
        for text in broken:
            yield _split(cronjob, "policy-violation", f"under {effective.title(one)} it {text}")
