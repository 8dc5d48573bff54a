"""One CronJob: how it stands, a calendar, its durations, its slots, its settings and its coming slots."""

import asyncio
import re
from datetime import UTC, date, datetime, time, timedelta

from runreceipt.history import api
from runreceipt.history.views import slots
from runreceipt.history.web import charts
from runreceipt.history.web.cluster import state_of
from runreceipt.history.web.pages.fleet import coming
from runreceipt.history.web.request import Request, View, bad
from runreceipt.model.receipt import OPEN_PHASES, Phase
from runreceipt.model.settings import Settings
from runreceipt.rules.settings import definitions, effective, policies
from runreceipt.views import explanation
from runreceipt.views.by_cronjob import Account

ROWS = 50
PERIOD = timedelta(days=30)
_KEPT = timedelta(days=400)
_COMING = 5
_NOT_SUCCEEDED = tuple(phase for phase in Phase if phase not in (Phase.SUCCEEDED, *OPEN_PHASES))


async def page(request: Request, namespace: str, name: str) -> View:
    today, day, month, after = request.now.date(), request.day("day"), request.day("month"), request.text("after")
    if not re.fullmatch(r"(-?[0-9]{1,12}\.[0-9]{1,18})?", after):
        raise bad("after must come from one of the page's own links")
    only_trouble = request.choice("show", ("all", "trouble")) == "trouble"
    since = datetime.combine(day, time(), UTC) if day else None
    present, uid = request.in_cluster(namespace), request.text("uid")
    account = request.cluster.account(namespace, name, request.readable if present else (), request.now)
    listing = api.ListEntries(
        namespace=namespace,
        namespace_uid=uid,
        cron_job=name,
        since=since,
        until=since and since + timedelta(days=1),
        phases=_NOT_SUCCEEDED if only_trouble else (),
        limit=ROWS,
        after=after,
    )
    counting = api.ListDays(
        namespace=namespace, namespace_uid=uid, cron_job=name, first_day=today - _KEPT, last_day=today
    )
    listed, days = await asyncio.gather(request.archived(listing), request.archived(counting))
    if not (days or account.cronjob or account.receipts or account.subject.in_doubt or request.notices):
        raise api.Refused(404, "NotFound", f"neither the cluster nor history has a CronJob {namespace}/{name}")

    record, totals = (days.cron_job, {one.day: one.totals for one in days.days}) if days else (None, {})
    entries = listed.entries if listed else tuple(map(slots.of_receipt, reversed(account.receipts)))
    weeks = charts.weeks(month or (day if day and day < charts.weeks(None, today)[0][0] else None), today)
    oldest = since or (None if listed is None or listed.next else datetime.min.replace(tzinfo=UTC))
    settings = _settings(request, account)
    return View(
        "cronjob.html",
        {
            "account": account,
            "state": state_of(account),
            "record": record,
            "team": request.cluster.team_of(namespace, name) if account.cronjob else record and record.team,
            "told": explanation.explain(account) if account.cronjob or account.receipts else None,
            "recent": _sum(totals, today - PERIOD, today),
            "before": _sum(totals, today - 2 * PERIOD, today - PERIOD),
            "totals": totals,
            "weeks": weeks,
            "months": charts.months(totals),
            "day": day,
            "month": month,
            "entries": entries,
            "older": listed.next if listed else "",
            "only_trouble": only_trouble,
            "left_out": slots.left_out(record, None, oldest) if oldest else [],
            "plot": charts.durations([entry.receipt for entry in reversed(entries)], request.now),
            "coming": coming(account, _COMING),
            "guarded": _guarded(request, account),
            "settings": settings,
            "defaults": [one for one in definitions.TABLE if all(one.name != own.name for own in settings.chosen)],
        },
    )


def _sum(totals: dict[date, api.Totals], after: date, last: date) -> api.Totals:
    return sum((one for day, one in totals.items() if after < day <= last), api.Totals())


def _guarded(request: Request, account: Account) -> bool:
    namespace_labels = request.cluster.cache.namespace_labels(account.namespace)
    cronjob = account.cronjob
    return cronjob is not None and policies.guarded(namespace_labels, cronjob.spec.job_template.metadata.labels)


def _settings(request: Request, account: Account) -> Settings:
    """As its next run will get them."""
    if (cronjob := account.cronjob) is None:
        return Settings()
    governing = request.cluster.cache.governing(cronjob.namespace, cronjob.metadata.labels)
    template = cronjob.spec.job_template
    annotations = cronjob.metadata.annotations, template.metadata.annotations
    return effective.resolve(*annotations, governing, parallelism=template.spec.parallelism)
