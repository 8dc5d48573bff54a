"""The fault suite's figures: pure functions of the evidence. Each count is a list of the cases behind it."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

from devtools.faults.evidence import Attempt, Evidence, Receipt

T = TypeVar("T")

MINUTE = 60
SUCCESSION_SECONDS = 20


class Goal(NamedTuple):
    runs: int
    faults: int
    kinds: Sequence[str]


class Figure(NamedTuple):
    name: str
    value: str
    target: str = ""
    met: bool = True
    cases: Sequence[str] = ()


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> dict[object, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def runs(evidence: Evidence) -> int:
    """Jobs whose workload did its work under the lock. A skip is not a run, and a retry is not another."""
    return len({attempt.job_uid for attempt in evidence.attempts if attempt.entered is not None})


def overlaps(evidence: Evidence) -> tuple[list[str], list[str]]:
    """Pairs that worked under one lock at once: ours to prevent, and a force-deleted pod with its Job's next one."""
    ours, between_attempts = [], []
    entered = sorted((a for a in evidence.attempts if a.entered is not None), key=lambda a: a.entered)
    for lock, attempts in _grouped(entered, lambda a: a.lock).items():
        for earlier, later in combinations(attempts, 2):
            seconds = min(earlier.left or math.inf, later.left or math.inf) - later.entered
            if seconds > 0:
                replaced = earlier.job_uid == later.job_uid and earlier.pod in evidence.force_deleted_pods
                case = f"{lock}: {earlier.pod} and {later.pod}, for {seconds:.1f} s"
                (between_attempts if replaced else ours).append(case)
    return ours, between_attempts


def repeated_posts(evidence: Evidence) -> list[str]:
    return [
        f"{again.namespace}: {again.key} by {first.pod}, and again by {again.pod}"
        for first, *rest in _grouped(evidence.posts, lambda post: (post.namespace, post.key)).values()
        for again in rest
    ]


def _folded(receipt: Receipt, others: Sequence[Receipt]) -> bool:
    """It never ran, and was deleted once an earlier receipt had been extended over it."""
    covered = any(not o.resumed and o.first < receipt.first and receipt.last <= o.last for o in others)
    return receipt.deleted and not receipt.resumed and covered


def miscounted(evidence: Evidence) -> list[str]:
    """Slots by the clock, and Jobs by the watch and the workloads, that have other than one final receipt."""
    cases = []
    receipts = list(evidence.receipts.values())
    scheduled = _grouped((r for r in receipts if r.scheduled), lambda r: (r.namespace, r.cronjob))
    for span in evidence.spans:
        own = scheduled[span.namespace, span.cronjob]
        superseded = {r.supersedes for r in own}
        counted = [r for r in own if not _folded(r, own)]
        for slot in range(span.first, span.last + 1, MINUTE):
            covering = [r for r in counted if r.first <= slot <= r.last]
            # A Job that appears after its slot was given up has a receipt that names the one it replaces.
            covering = [r for r in covering if r.name not in superseded] or covering
            settled = all(r.final for r in covering) or span.namespace in evidence.deleted_namespaces
            if len(covering) != 1 or not settled:
                cases.append(f"{span.namespace}/{span.cronjob}, slot {slot // MINUTE}: {_listed(covering)}")
        for r in counted:
            if r.count != (r.last - r.first) // MINUTE + 1:
                cases.append(f"{r.namespace}/{r.name} counts {r.count} slots, which is not what it spans")

    of_job = _grouped(receipts, lambda r: r.job_uid)
    started = {attempt.job_uid: attempt for attempt in evidence.attempts}
    jobs = {job.uid: (job.namespace, job.name) for job in evidence.jobs.values()}
    for uid, (namespace, name) in (jobs | {uid: (a.namespace, a.job) for uid, a in started.items()}).items():
        found = of_job[uid]
        if namespace in evidence.deleted_namespaces:
            continue
        # While the API server restarts, the suite's own watch can miss a skip that is folded at once.
        if len(found) != 1 or not (found[0].final or _folded(found[0], scheduled[namespace, found[0].cronjob])):
            cases.append(f"Job {namespace}/{name}: {_listed(found)}")
        elif uid in started and not found[0].resumed:
            cases.append(f"Job {namespace}/{name} ran, but has {_listed(found)}")
    return cases


def _listed(receipts: Sequence[Receipt]) -> str:
    return ", ".join(f"receipt {r.name} ({r.phase}, {r.reason})" for r in receipts) or "no receipt"


def left_suspended(evidence: Evidence) -> list[str]:
    return [f"{job.namespace}/{job.name}" for job in evidence.jobs.values() if job.suspended and not job.deleted]


def stuck_locks(evidence: Evidence) -> list[str]:
    """A lock that nobody can take would otherwise pass: it has no overlaps, and its waiters are skipped."""
    taken = {a.lock for a in evidence.attempts if a.entered is not None and a.entered > evidence.faults_ended}
    return [lock for lock in evidence.locks if lock not in taken]


def _was_stopped(attempt: Attempt) -> bool:
    killed = attempt.gone is not None and not attempt.outcome
    return killed or attempt.told_to_stop or attempt.outcome == "revoked"


def healthy_runs_stopped(evidence: Evidence) -> list[str]:
    """A run is healthy unless it hung, or the suite itself removed it. Losing a sidecar or a Lease is no excuse."""
    excused = {*evidence.deleted_job_uids, *(attempt.job_uid for attempt in evidence.attempts if attempt.hung)}
    removed = {*evidence.evicted_pods, *evidence.force_deleted_pods}
    stopped = {job.uid: (job.namespace, f"Job {job.name}") for job in evidence.jobs.values() if job.interrupted}
    for attempt in evidence.attempts:
        if _was_stopped(attempt) and attempt.pod not in removed:
            stopped[attempt.job_uid] = attempt.namespace, f"pod {attempt.pod}"
    return [
        f"{namespace}: {what}"
        for uid, (namespace, what) in stopped.items()
        if uid not in excused and namespace not in evidence.deleted_namespaces
    ]


def effective(evidence: Evidence) -> Counter[str]:
    return Counter(fault.kind for fault in evidence.faults if fault.took_effect)


def _at_least(name: str, value: int, least: int, cases: Sequence[str] = ()) -> Figure:
    return Figure(name, str(value), f">= {least}", value >= least, cases)


def _none(name: str, cases: Sequence[str]) -> Figure:
    return Figure(name, str(len(cases)), "0", not cases, cases)


def _succession(seconds: Sequence[float]) -> Figure:
    name, target = "Slowest new leader", f"<= {SUCCESSION_SECONDS} s"
    if not seconds:
        return Figure(name, "not measured", target, False)
    value = f"{max(seconds):.1f} s (median {statistics.median(seconds):.1f} s of {len(seconds)})"
    return Figure(name, value, target, max(seconds) <= SUCCESSION_SECONDS)


def figures(evidence: Evidence, goal: Goal) -> list[Figure]:
    ours, between_attempts = overlaps(evidence)
    kinds = effective(evidence)
    absent = [kind for kind in goal.kinds if not kinds[kind]]
    return [
        _at_least("Runs", runs(evidence), goal.runs),
        _at_least("Faults that took effect", kinds.total(), goal.faults),
        _at_least("Kinds of fault", len(goal.kinds) - len(absent), len(goal.kinds), absent),
        # With no posts, none would be repeated.
        _at_least("Posts", len(evidence.posts), goal.runs // 4),
        _none("Overlaps", ours),
        _none("Repeated posts", repeated_posts(evidence)),
        _none("Slots missing or counted twice", miscounted(evidence)),
        _none("Jobs left suspended", left_suspended(evidence)),
        _none("Healthy runs stopped", healthy_runs_stopped(evidence)),
        _none("Locks left stuck", stuck_locks(evidence)),
        _succession(evidence.successions),
        Figure("Overlaps of a force-deleted pod within its Job", str(len(between_attempts)), cases=between_attempts),
        Figure("Slots checked", str(sum(len(range(s.first, s.last + 1, MINUTE)) for s in evidence.spans))),
        Figure(
            "Slots given up before their Job came", str(sum(bool(r.supersedes) for r in evidence.receipts.values()))
        ),
        Figure("Hung runs stopped", str(sum(a.hung and _was_stopped(a) for a in evidence.attempts))),
    ]


def passed(found: Iterable[Figure]) -> bool:
    return all(figure.met for figure in found)


def table(found: Sequence[Figure], cases: int = 8) -> str:
    name, value = (max(len(figure[column]) for figure in found) for column in (0, 1))
    lines = []
    for figure in found:
        mark = "" if not figure.target else "ok" if figure.met else "MISSED"
        lines.append(f"{figure.name:{name}}  {figure.value:{value}}  {figure.target:8} {mark}".rstrip())
        if not figure.met:
            lines += [f"    {case}" for case in figure.cases[:cases]]
    return "\n".join(lines)
