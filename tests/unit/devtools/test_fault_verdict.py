"""The fault suite's verdict can fail: each kind of harm, put into a sound record, misses its own figure."""

import pytest

from devtools.faults import verdict
from devtools.faults.evidence import Attempt, Evidence, Fault, Job, Post, Receipt, Span

GOAL = verdict.Goal(runs=2, faults=1, kinds=["evict-pod"])


def sound():
    evidence = Evidence(locks=["feed"], faults_ended=100, successions=[11], spans=[Span("ns", "job", 60, 120)])
    evidence.faults.append(Fault("evict-pod", 70, 5, True, ""))
    for slot in (60, 120):
        name = f"job-{slot}"
        times = {"started": slot, "entered": slot + 1, "left": slot + 9, "gone": slot + 10}
        evidence.attempts.append(Attempt("ns", name, name, f"{name}-pod", "feed", outcome="done", **times))
        evidence.posts.append(Post("ns", f"key-{slot}", f"{name}-pod", slot + 2))
        evidence.jobs[name] = Job("ns", name, name, resumed=True, finished=True)
        evidence.receipts[name] = Receipt("ns", name, "job", True, slot, slot, 1, "Succeeded", "", name, resumed=True)
    return evidence


def missed(evidence):
    return [figure.name for figure in verdict.figures(evidence, GOAL) if not figure.met]


MISCOUNTED = "Slots missing or counted twice"
HARMS = [
    ("Overlaps", lambda e: setattr(e.attempts[0], "left", 122)),
    ("Repeated posts", lambda e: e.posts.append(Post("ns", "key-60", "job-120-pod", 123))),
    (MISCOUNTED, lambda e: e.receipts.pop("job-60")),
    (MISCOUNTED, lambda e: e.receipts.update(twin=Receipt("ns", "twin", "job", True, 60, 60, 1, "Missed"))),
    (MISCOUNTED, lambda e: setattr(e.receipts["job-60"], "phase", "Running")),
    (MISCOUNTED, lambda e: setattr(e.receipts["job-60"], "resumed", False)),
    ("Jobs left suspended", lambda e: setattr(e.jobs["job-60"], "suspended", True)),
    ("Healthy runs stopped", lambda e: setattr(e.attempts[0], "told_to_stop", True)),
    ("Healthy runs stopped", lambda e: setattr(e.jobs["job-60"], "interrupted", True)),
    ("Locks left stuck", lambda e: setattr(e, "faults_ended", 130)),
    ("Slowest new leader", lambda e: e.successions.append(21)),
]


def test_a_sound_record_passes():
    assert missed(sound()) == []


@pytest.mark.parametrize(("figure", "harm"), HARMS)
def test_each_harm_misses_its_figure(figure, harm):
    evidence = sound()
    harm(evidence)
    assert missed(evidence) == [figure]


@pytest.mark.parametrize(("extended", "faults"), [(True, 0), (False, 1)])
def test_a_receipt_that_was_last_seen_open_counts_only_if_it_was_folded(extended, faults):
    evidence = Evidence(spans=[Span("ns", "job", 60, 60)], jobs={"uid": Job("ns", "job-120", "uid", deleted=True)})
    evidence.receipts["a"] = Receipt("ns", "job-60", "job", True, 60, 60 + 60 * extended, 1 + extended, "Skipped")
    evidence.receipts["b"] = Receipt("ns", "job-120", "job", True, 120, 120, 1, "Waiting", job_uid="uid", deleted=True)
    assert len(verdict.miscounted(evidence)) == faults


@pytest.mark.parametrize(("same_job", "counts"), [(True, (0, 1)), (False, (1, 0))])
def test_a_force_deleted_pod_excuses_only_its_own_jobs_next_attempt(same_job, counts):
    evidence = sound()
    first, second = evidence.attempts
    first.left, second.job_uid = 122, first.job_uid if same_job else second.job_uid
    evidence.force_deleted_pods.append(first.pod)
    assert tuple(map(len, verdict.overlaps(evidence))) == counts
