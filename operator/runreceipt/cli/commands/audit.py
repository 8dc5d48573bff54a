"""`kubectl receipts audit`: on a cluster, or on files with no cluster."""

from collections.abc import Iterator, Sequence

import msgspec

from runreceipt.cli import audit_report, manifests
from runreceipt.cli.cluster import installs, namespaces_and_policies
from runreceipt.cli.cluster.cronjobs import named
from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.manifests import Entry, ManifestError
from runreceipt.cli.session import Session, UsageError
from runreceipt.formats import cron
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.policy import ClusterRunPolicy, RunPolicy
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules import audit
from runreceipt.rules.audit import CHECKS, Finding, Inventory, Severity, checks
from runreceipt.rules.audit.logs import AuditedCronJob
from runreceipt.rules.settings.definitions import close_match
from runreceipt.views import by_cronjob

CLEAN, FINDINGS, ERROR = 0, 1, 2


def run(session: Session) -> int:
    options = session.options
    zone = options.controller_time_zone
    try:
        cron.parse("@daily", zone or "UTC")
    except cron.ScheduleError as error:
        raise UsageError(f"--controller-time-zone: {error}") from None
    shown = _known("--check", options.check, list(CHECKS)) or CHECKS
    failing = checks.failing(_known("--fail-on", options.fail_on, [*Severity, "default", "never", *CHECKS]))
    entries: list[Entry] = []
    errors: list[ManifestError] = []
    if options.filename:
        if options.selector:
            raise UsageError("-l needs a cluster: with -f, name the CronJobs or their files")
        entries, errors = _read_files(session)
        inventory = _sorted_out([entry.object for entry in entries])
    else:
        inventory = _read_cluster(session)
        zone = zone or installs.controller_zone(session)
    found = [*_of_files(entries), *audit.findings(inventory, zone or "UTC", session.now)]
    found = [finding for finding in found if finding.check in shown]

    # All of them are judged, since one CronJob's lock can be another's; only those asked for are shown.
    chosen = inventory.cronjobs
    if options.names or options.selector:
        matching = session.list(CronJob, session.scope, options.selector) if options.selector else chosen
        keys = {(a.namespace, a.name) for a in named(session, by_cronjob.gather((), matching))}
        chosen = [cronjob for cronjob in chosen if cronjob.key in keys]
        found = [one for one in found if isinstance(one.subject, CronJob) and one.subject.key in keys]
    order = {id(one): index for index, one in enumerate([entry.object for entry in entries] or chosen)}
    found.sort(key=lambda finding: (order.get(id(finding.subject), -1), finding.subject.key, finding.severity.rank))
    places = {id(entry.object): entry.place for entry in entries}
    report = audit_report.Report(found, failing, places, len(chosen), list(map(str, errors)))
    audit_report.show(session, report)
    return ERROR if errors else FINDINGS if any(map(report.fails, found)) else CLEAN


def _known(flag: str, typed: Sequence[str] | None, allowed: Sequence[str]) -> list[str]:
    words = list(map(checks.named, typed or ()))
    for word in words:
        if word not in allowed:
            close = close_match(word, allowed)
            hint = f"did you mean {close}?" if close else f"it takes {', '.join(allowed)}"
            raise UsageError(f"{flag} does not know {word!r}: {hint}")
    return words


def _read_files(session: Session) -> tuple[list[Entry], list[ManifestError]]:
    read: list[Entry | ManifestError] = []
    for argument in session.options.filename:
        try:
            for name in manifests.files(argument, recursive=session.options.recursive):
                read += manifests.read(name, session.options.namespace or "default")
        except ManifestError as error:
            read.append(error)
    if not read:  # as when the command that feeds the pipe has failed
        read.append(ManifestError("there is no manifest in the input: it is empty, or all comments"))
    return [one for one in read if isinstance(one, Entry)], [one for one in read if isinstance(one, ManifestError)]


def _sorted_out(objects: Sequence[Object]) -> Inventory:
    return Inventory(
        cronjobs=[one for one in objects if isinstance(one, CronJob)],
        namespaces=[one for one in objects if isinstance(one, Namespace)],
        policies=[one for one in objects if isinstance(one, RunPolicy | ClusterRunPolicy)],
        jobs=[one for one in objects if isinstance(one, Job)],
        receipts=[one for one in objects if isinstance(one, RunReceipt)],
    )


def _read_cluster(session: Session) -> Inventory:
    scope = session.scope
    cronjobs = session.start(_cronjobs, session)
    jobs, receipts = recorded_runs(session, scope)
    inventory = Inventory(cronjobs.result(), jobs=jobs, receipts=receipts)
    inventory.namespaces = namespaces_and_policies.namespaces(session, scope)
    inventory.policies = namespaces_and_policies.policies(session, scope)
    return inventory


def recorded_runs(session: Session, scope: str) -> tuple[list[Job], list[RunReceipt]]:
    """Jobs show how long runs take too, so a cluster can be audited before anything is installed."""
    jobs, receipts = session.start(session.list_if_allowed, Job, scope), []
    try:
        receipts = session.list(RunReceipt, scope)
    except KubectlError as error:
        if error.reason not in ("NotInstalled", "Forbidden"):
            raise
    return jobs.result() or [], receipts


def _cronjobs(session: Session) -> list[CronJob]:
    bodies = map(msgspec.json.decode, session.fetch(CronJob.resource, session.scope, ""))
    return [msgspec.convert(body | {"cleanup": body["spec"]}, AuditedCronJob) for body in bodies]


def _of_files(entries: Sequence[Entry]) -> Iterator[Finding]:
    """What only a file can have, since the API server would have refused it."""
    current = CronJob.resource.api_version
    for one, _, version, flaw in entries:
        if isinstance(one, CronJob) and version != current:
            message = f"no supported Kubernetes serves CronJobs at {version!r}"
            yield Finding(one, "removed-api", message, f"set apiVersion: {current}")
        if flaw:
            yield Finding(one, "invalid-field", f"the API server refuses it: {flaw}", "correct that value")
