"""`kubectl receipts audit`: on a cluster, or on files with no cluster."""

from collections.abc import Sequence

from runreceipt.cli import manifests
from runreceipt.cli.cluster import installs, namespaces_and_policies
from runreceipt.cli.cluster.cronjobs import named
from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.manifests import Entry, ManifestError
from runreceipt.cli.output.listing import print_data, wants_data
from runreceipt.cli.session import Session, UsageError
from runreceipt.cli.terminal import Span, Text
from runreceipt.formats import cron
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.policy import ClusterRunPolicy, RunPolicy
from runreceipt.model.receipt import RunReceipt
from runreceipt.rules import audit
from runreceipt.rules.audit import Finding, Inventory
from runreceipt.views import by_cronjob
from runreceipt.views.text import plural

CLEAN, FINDINGS, ERROR = 0, 1, 2


def run(session: Session) -> int:
    options = session.options
    zone = options.controller_time_zone
    try:
        cron.parse("@daily", zone or "UTC")
    except cron.ScheduleError as error:
        raise UsageError(f"--controller-time-zone: {error}") from None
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
    found = [*_outdated(entries), *audit.findings(inventory, zone or "UTC", session.now)]

    # All of them are judged, since one CronJob's lock can be another's; only those asked for are shown.
    chosen = inventory.cronjobs
    if options.names or options.selector:
        matching = session.list(CronJob, session.scope, options.selector) if options.selector else chosen
        keys = {(a.namespace, a.name) for a in named(session, by_cronjob.gather((), matching))}
        chosen = [cronjob for cronjob in chosen if cronjob.key in keys]
        found = [one for one in found if isinstance(one.subject, CronJob) and one.subject.key in keys]
    order = {id(one): index for index, one in enumerate([entry.object for entry in entries] or chosen)}
    found.sort(key=lambda finding: order.get(id(finding.subject), -1))
    _print(session, found, {id(entry.object): entry.place for entry in entries}, len(chosen), errors)
    return ERROR if errors else FINDINGS if found else CLEAN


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
    jobs, receipts = session.start(session.list_if_allowed, Job, scope), session.start(session.list, RunReceipt, scope)
    inventory = Inventory(cronjobs=session.list(CronJob, scope), jobs=jobs.result() or [])
    inventory.namespaces, inventory.policies = (
        namespaces_and_policies.namespaces(session, scope),
        namespaces_and_policies.policies(session, scope),
    )
    try:
        inventory.receipts = receipts.result()
    except KubectlError as error:
        # Jobs show how long runs take too, so a cluster can be audited before anything is installed.
        if error.reason not in ("NotInstalled", "Forbidden"):
            raise
    return inventory


def _outdated(entries: Sequence[Entry]) -> list[Finding]:
    current = CronJob.resource.api_version
    return [
        Finding(
            one, "removed-api", f"no supported Kubernetes serves CronJobs at {version!r}", f"set apiVersion: {current}"
        )
        for one, _, version in entries
        if isinstance(one, CronJob) and version != current
    ]


def _print(
    session: Session, found: Sequence[Finding], places: dict[int, str], audited: int, errors: Sequence[ManifestError]
) -> None:
    session.err.print(*([Span("error:", "alarm"), Span(f" {error}")] for error in errors))
    if wants_data(session):
        items = [
            {
                "kind": subject.resource.kind,
                "namespace": subject.namespace,
                "name": subject.name,
                "file": places.get(id(subject)),
                "check": check,
                "message": message,
                "fix": fix,
            }
            for subject, check, message, fix in found
        ]
        print_data(session, {"cronJobs": audited, "items": items, "errors": list(map(str, errors))})
        return
    lines: list[Text] = []
    for index, (subject, check, message, fix) in enumerate(found):
        if index == 0 or found[index - 1].subject is not subject:
            title = f"{subject.resource.kind} {'/'.join(filter(None, subject.key))}"
            place = [Span(f"  {places[id(subject)]}", "dim")] if places else []
            lines += [*([""] if index else []), [Span(title, "bold"), *place]]
        lines += [Span(f"  {check}", "yellow"), *session.out.paragraph(f"{message}.", indent=4)]
        lines += session.out.paragraph(f"Fix: {fix}", indent=4, style="cyan")
    outcome = plural(len(found), "finding") if found else "no findings"
    needed = f"; {plural(len(errors), 'error')} kept the rest from being read" if errors else ""
    session.out.print(*lines, *([""] if lines else []), f"{plural(audited, 'CronJob')} audited: {outcome}{needed}.")
