"""`kubectl receipts guard`: opt in, having tried the guarded pods on the API server first."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from runreceipt.cli.cluster import dry_run_pods, namespaces_and_policies
from runreceipt.cli.cluster.cronjobs import named
from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.session import Refusal, Session, UsageError
from runreceipt.cli.terminal import Span, Text
from runreceipt.model import names
from runreceipt.model.base import Resource
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.settings import LockMode, OnLocked, Settings
from runreceipt.rules import audit
from runreceipt.rules.guard import eligibility
from runreceipt.rules.settings import effective, policies
from runreceipt.rules.settings.validation import Context
from runreceipt.views import by_cronjob
from runreceipt.views.text import plural

Json = dict[str, Any]

_LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")
_LABEL: Json = {"metadata": {"labels": {names.GUARD: "true"}}}


class Preview(NamedTuple):
    lines: list[Text]
    # Its Jobs run today, and would not once guarded.
    breaks: bool = False
    unserved: bool = False


def run(session: Session) -> int:
    options = session.options
    whole = not (options.names or options.selector)
    if whole and not options.namespace:
        raise UsageError("name the CronJobs to guard, or a whole namespace with -n")
    namespace = session.namespace
    if namespace == "kube-system":
        raise Refusal("Jobs in kube-system are never guarded, so that the cluster can heal with no operator")
    if whole and session.get(Namespace, "", namespace) is None:
        raise Refusal(f"there is no namespace {namespace}: `{session.command('get', 'namespaces')}` lists them")
    listed = session.fetch(CronJob.resource, namespace, options.selector)
    bodies = {body["metadata"]["name"]: body for body in map(msgspec.json.decode, listed)}
    known = by_cronjob.gather((), [msgspec.json.decode(raw, type=CronJob) for raw in listed])
    cronjobs = [account.cronjob for account in named(session, known) if account.cronjob]
    if not (cronjobs or whole):
        raise Refusal(f"no CronJob in namespace {namespace} matches {options.selector}")
    context = namespaces_and_policies.of_namespace(session, namespace)
    limits = _limit_ranges(session, namespace)
    tries = [session.start(_preview, session, one, bodies[one.name], context, limits, whole) for one in cronjobs]
    previews = [one.result() for one in tries]
    session.out.print(*(line for preview in previews for line in preview.lines))
    if any(preview.unserved for preview in previews):
        doctor = session.command("receipts", "doctor")
        session.warn(f"no webhook guards namespace {namespace} now, so the label waits for one: see `{doctor}`")
    broken = sum(preview.breaks for preview in previews)
    if broken and not options.force:
        raise Refusal(
            f"nothing was changed, since {plural(broken, 'CronJob')} would stop running: mend that, or --force"
        )

    suffix = " (server dry run)" if options.dry_run else ""
    changes = [(Namespace.resource, "", namespace, _LABEL)] if whole else []
    changes = changes or [(CronJob.resource, namespace, c.name, {"spec": {"jobTemplate": _LABEL}}) for c in cronjobs]
    for resource, scope, name, patch in changes:
        for warning in session.kubectl.patch(resource, scope, name, patch, dry_run=options.dry_run).warnings:
            session.warn(warning)
        place = "labels" if whole else "spec.jobTemplate.metadata.labels"
        session.out.print(f'{resource.kind.lower()}/{name} guarded{suffix}: {names.GUARD}: "true" in its {place}')
    return 0


def _limit_ranges(session: Session, namespace: str) -> list[Json]:
    try:
        ranges = map(msgspec.json.decode, session.fetch(_LIMIT_RANGES, namespace, ""))
    except KubectlError as error:
        if error.reason != "Forbidden":
            raise
        return []
    return [item for found in ranges for item in found["spec"].get("limits") or ()]


def _line(label: str, text: str, style: str = "") -> Text:
    return [Span(f"  {label:9}", "dim"), Span(text, style)]


def _gate(cronjob: CronJob, chosen: Settings) -> str:
    lock = chosen.lock or cronjob.name
    if chosen.lock_mode == LockMode.ON_REQUEST:
        return f"Jobs start at once, and the workload asks for lock {lock}"
    if not eligibility.locked(cronjob, chosen):
        return "Jobs are held for a moment and take no lock, since concurrencyPolicy is Allow and no lock is set"
    busy = "are skipped" if chosen.on_locked == OnLocked.SKIP else "wait"
    return f"Jobs, manual ones too, start once they have lock {lock}, and {busy} while it is held"


def _additions(plain: Json, guarded: Json) -> str:
    before, after = (job["spec"]["template"]["spec"].get("initContainers") or [] for job in (plain, guarded))
    if len(after) == len(before):
        return "none"
    requests = ", ".join(
        f"{amount} {name}" for name, amount in after[0].get("resources", {}).get("requests", {}).items()
    )
    return f"container {after[0]['name']} ({after[0]['image']}), which requests {requests or 'nothing'}"


def _preview(
    session: Session, cronjob: CronJob, body: Json, context: Context, limits: Sequence[Mapping[str, Any]], whole: bool
) -> Preview:
    lines: list[Text] = [Span(f"cronjob/{cronjob.name}", "bold")]
    template = cronjob.spec.job_template
    if whole and template.metadata.labels.get(names.GUARD) in policies.GUARD_OFF:
        return Preview([*lines, _line("Gate", "no change: its jobTemplate opts out")])
    if why := policies.ungated(cronjob, True):
        return Preview([*lines, _line("Gate", f"no change: {why}", "yellow")])
    annotations = cronjob.metadata.annotations, template.metadata.annotations
    chosen = effective.resolve(*annotations, context.governing(cronjob), parallelism=template.spec.parallelism)
    already = context.guarded(cronjob)
    lines.append(_line("Gate", ("guarded already: " if already else "") + _gate(cronjob, chosen)))
    problems = [problem for problem in chosen.problems if audit.is_certain(problem.message, context)]
    fatal = any(problem.name in policies.NEED_THE_GUARD for problem in problems)
    lines += [_line("Setting", problem.message, "red" if fatal else "yellow") for problem in problems]
    plain, served = dry_run_pods.job_of(body), None
    try:
        served = dry_run_pods.through_webhook(session, body)
        locked = eligibility.locked(cronjob, chosen)
        guarded = served or dry_run_pods.admitted(
            session, dry_run_pods.by_rule(plain, sidecar=chosen.sidecar, locked=locked, limit_ranges=limits)
        )
        lines.append(_line("Sidecar", _additions(plain, guarded)))
        warnings = dry_run_pods.pod_warnings(session, guarded)
    except KubectlError as error:
        if error.reason == "Forbidden":
            return Preview([*lines, _line("Pods", f"not tried: {error}", "yellow")], fatal and not already)
        if _refused_today(session, plain):
            return Preview([*lines, _line("Pods", f"refused, as they are without the guard: {error}", "yellow")])
        return Preview([*lines, _line("Pods", f"would be refused: {error}", "red")], breaks=True)
    lines += [_line("Pods", "accepted by the API server", "green"), *(_line("", text, "yellow") for text in warnings)]
    return Preview(lines, fatal and not already, unserved=served is None)


def _refused_today(session: Session, plain: Json) -> bool:
    try:
        dry_run_pods.pod_warnings(session, dry_run_pods.admitted(session, plain))
    except KubectlError:
        return True
    return False
