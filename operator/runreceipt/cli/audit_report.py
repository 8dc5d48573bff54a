"""How `audit` prints its findings: by check, by object, or as data."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from runreceipt.cli.output.listing import print_data, wants_data
from runreceipt.cli.session import Session
from runreceipt.cli.terminal import Span, Text, table
from runreceipt.model.builtin.batch import CronJob
from runreceipt.rules.audit import CHECKS, Finding, Severity
from runreceipt.views.text import plural

MOST_OBJECTS_ONE_BY_ONE = 5
# For each check. Findings that fail the audit are always listed in full.
MOST_ADVICE_LISTED = 10
_STYLES = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.INFO: "blue"}


class Report(NamedTuple):
    findings: Sequence[Finding]
    # The checks that fail the audit.
    failing: Collection[str]
    # By the `id` of an object, the file and line that it came from.
    places: Mapping[int, str]
    audited: int
    errors: Sequence[str]

    def fails(self, finding: Finding) -> bool:
        return finding.accepted is None and finding.check in self.failing

    def outcome(self, finding: Finding) -> str:
        return "fails" if self.fails(finding) else "advice" if finding.accepted is None else "accepted"


def show(session: Session, report: Report) -> None:
    options = session.options
    session.err.print(*([Span("error:", "alarm"), Span(f" {error}")] for error in report.errors))
    if wants_data(session):
        print_data(session, _data(report))
        return
    whole = options.output == "wide" or bool(options.check)
    shown = [finding for finding in report.findings if whole or finding.accepted is None]
    many = len({id(finding.subject) for finding in shown}) > MOST_OBJECTS_ONE_BY_ONE
    if options.group_by == "check" or (many and not options.group_by):
        lines = [*_by_check(session, report, shown, whole), *_totals(report)]
    else:
        lines = list(_by_object(session, report, shown))
    session.out.print(*lines, _conclusion(report))


def _data(report: Report) -> dict[str, Any]:
    """`items` holds just what fails the audit, so that a script may test it in place of the exit code."""
    lists: dict[str, list[dict[str, Any]]] = {"fails": [], "advice": [], "accepted": []}
    for finding in report.findings:
        subject = finding.subject
        item = {
            "kind": subject.resource.kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "file": report.places.get(id(subject)),
            "check": finding.check,
            "severity": finding.severity,
            "message": finding.message,
            "fix": finding.fix,
        }
        extras = {"suggestedDeadlineSeconds": finding.suggested_deadline, "reason": finding.accepted}
        lists[report.outcome(finding)].append(item | {key: value for key, value in extras.items() if value is not None})
    return {"cronJobs": report.audited, "items": lists.pop("fails"), **lists, "errors": report.errors}


def _name(report: Report, finding: Finding, *, kind: bool, style: str = "") -> list[Span]:
    subject = finding.subject
    title = f"{subject.resource.kind} " if kind or not isinstance(subject, CronJob) else ""
    place = report.places.get(id(subject))
    return [Span(title + "/".join(filter(None, subject.key)), style), *([Span(f"  {place}", "dim")] if place else [])]


def _heading(report: Report, finding: Finding) -> list[Span]:
    outcome = "fails the audit" if report.fails(finding) else report.outcome(finding)
    return [Span(finding.check, _STYLES[finding.severity]), Span(f"  {finding.severity}, {outcome}", "dim")]


def _remedy(session: Session, finding: Finding, indent: int) -> Sequence[Text]:
    if finding.accepted is not None:
        return session.out.paragraph(f"Accepted: {finding.accepted or 'no reason is given'}", indent=indent)
    return session.out.paragraph(f"Fix: {finding.fix}", indent=indent, style="cyan")


def _by_object(session: Session, report: Report, shown: Sequence[Finding]) -> Iterator[Text]:
    for _, group in groupby(shown, key=lambda finding: id(finding.subject)):
        own = list(group)
        yield _name(report, own[0], kind=True, style="bold")
        for finding in own:
            yield [Span("  "), *_heading(report, finding)]
            yield from session.out.paragraph(f"{finding.message}.", indent=4)
            yield from _remedy(session, finding, 4)
        yield ""


def _in_order(report: Report, findings: Sequence[Finding]) -> list[list[Finding]]:
    """One list for each check and outcome: what fails the audit first, and then by severity."""
    groups = defaultdict(list)
    for finding in findings:
        groups[not report.fails(finding), finding.accepted is not None, list(CHECKS).index(finding.check)].append(
            finding
        )
    return [groups[key] for key in sorted(groups)]


def _by_check(session: Session, report: Report, shown: Sequence[Finding], whole: bool) -> Iterator[Text]:
    """Each message is printed once, above the objects that have it. So is a fix that they all share."""
    for group in _in_order(report, shown):
        listed = group if whole or report.fails(group[0]) else group[:MOST_ADVICE_LISTED]
        yield _heading(report, group[0])
        by_message = defaultdict(list)
        for finding in listed:
            by_message[finding.message].append(finding)
        for message, alike in by_message.items():
            yield from session.out.paragraph(f"{message}.", indent=2)
            by_remedy = defaultdict(list)
            for finding in alike:
                by_remedy[finding.fix, finding.accepted].append(finding)
            for same in by_remedy.values():
                yield from ([Span("    "), *_name(report, one, kind=False, style="bold")] for one in same)
                yield from _remedy(session, same[0], 6)
        if len(listed) < len(group):
            yield Span(f"  ... and {len(group) - len(listed)} more: --check {group[0].check} lists them all", "dim")
        yield ""


def _totals(report: Report) -> list[Text]:
    rows: list[list[Text]] = [
        [Span(one.check, _STYLES[one.severity]), one.severity, report.outcome(one), str(1 + len(more))]
        for one, *more in _in_order(report, report.findings)
    ]
    return [*table(["CHECK", "SEVERITY", "OUTCOME", "FINDINGS"], rows), ""] if len(rows) > 1 else []


def _conclusion(report: Report) -> str:
    counts = Counter(map(report.outcome, report.findings))
    text = plural(counts["fails"], "finding") if counts["fails"] else "no findings"
    if counts["advice"] or counts["accepted"]:
        text += f" that {'fails' if counts['fails'] == 1 else 'fail'} the audit"
        text += f", {counts['advice']} that {'is' if counts['advice'] == 1 else 'are'} advice" * bool(counts["advice"])
        text += f", {counts['accepted']} accepted" * bool(counts["accepted"])
    if report.errors:
        text += f"; {plural(len(report.errors), 'error')} kept the rest from being read"
    return f"{plural(report.audited, 'CronJob')} audited: {text}."
