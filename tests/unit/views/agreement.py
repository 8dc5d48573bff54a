"""Checks that the judgement, the overview, `explain` and the alerts say the same of a simulated world."""

import shlex
from datetime import timedelta

from devtools.simulation.world import NAMESPACE
from runreceipt.cli import arguments
from runreceipt.cli.commands import explain, overview
from runreceipt.rules.facts import Uncached
from runreceipt.rules.snapshot import Snapshot
from runreceipt.rules.troubles import judgement
from runreceipt.rules.troubles.subject import Subject
from runreceipt.views import explanation
from tests.support.screen import accounts_of, session_at


def troubles_of(story):
    """As the operator's caches give them. The plugin, which has only lists, must find the same."""
    now, session, accounts = story.world.now, session_at(story.world.now), accounts_of(story)
    rows = {row["cronJob"]: row for row in overview.build(session, accounts).items}
    found = []
    for account in accounts:
        troubles = judgement.judge(Subject.of(Snapshot(story.replica.cache, Uncached(), NAMESPACE, account.name, now)))
        row, told = rows[account.name], explain.as_data(session, account, explanation.explain(account))
        where = f"{account.name} at {now:%H:%M:%S}: {told['next']}"
        assert row["troubles"] == told["troubles"], where
        assert [(t["id"], t["alert"]) for t in row["troubles"]] == [(t.id, t.alert) for t in troubles], where
        # Nothing that a namespace's viewers can read shows that a receipt is from an earlier installation.
        if all(receipt.created >= story.installed_at for receipt in account.receipts):
            assert [t["severity"] for t in row["troubles"]] == [t.severity for t in troubles], where
        assert (row["nextAction"] == "Escalate") == bool(troubles), where
        assert set(row["openEscalations"]) <= {r.name for t in troubles for r in t.closed_by}, where
        assert row["receipt"] == (told["receipt"] and told["receipt"]["metadata"]["name"]), where
        for receipt in (None, *account.receipts[-2:]):
            steps = explain.as_data(session, account, explanation.explain(account, receipt))["next"]
            _check_steps(steps, bool(troubles), where)
        found += troubles
    return found


def _check_steps(steps, troubled, where):
    said = " ".join(step["text"] for step in steps)
    commands = [shlex.split(step["command"]) for step in steps if step["command"]]
    assert said, where
    if troubled:
        assert commands and "Nothing to do" not in said and "catches up" not in said, f"{where} {said}"
    for words in commands:
        if words[1] == "receipts":
            arguments.parse(words[2:])


def firing(troubles_by_minute):
    """For each minute, the alerts that the troubles call for: each fires once it has lasted its `for`."""
    since = {}
    for minute, troubles in enumerate(troubles_by_minute):
        alerts = {(t.alert, t.severity.value, t.cronjob, t.lock): t.alert_after for t in troubles if t.alert}
        since = {alert: since.get(alert, minute) for alert in alerts}
        yield sorted(alert for alert, wait in alerts.items() if timedelta(minutes=minute - since[alert]) >= wait)


def expected(alerts):
    """The same form, for the alerts about CronJobs among those that a test expects of Prometheus."""
    return sorted((a["alertname"], a["severity"], a["cronjob"], a.get("lock", "")) for a in alerts if "cronjob" in a)
