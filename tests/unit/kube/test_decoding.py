import json

import msgspec
import pytest

from runreceipt.kube.decoding import DEEPEST, KEPT_BYTES, decode, shallow
from runreceipt.model import names
from runreceipt.model.backfill import RunBackfill
from runreceipt.model.builtin.batch import Job
from runreceipt.model.lease import Lease

MANY = range(20_000)
OWNER = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "job", "uid": "owner", "controller": True}
LARGE = {
    "labels": ({"labels": {names.GATE: "held"} | {f"{names.PREFIX}label-{n}": "" for n in MANY}}, {}),
    "annotation": ({"annotations": {f"{names.PREFIX}text": "x" * 250_000}}, {}),
    "finalizers": ({"finalizers": [f"example.com/{n}" for n in MANY]}, {}),
    "owners": ({"ownerReferences": [OWNER, *({**OWNER, "kind": "Other", "uid": str(n)} for n in MANY)]}, {}),
    "conditions": (
        {},
        {"conditions": [{"type": f"T{n}", "status": "True", "message": "x" * 5000} for n in range(200)]},
    ),
}


@pytest.mark.parametrize(("metadata", "status"), LARGE.values(), ids=LARGE)
def test_little_is_kept_of_a_large_job_and_it_is_still_held(metadata, status):
    own = {"name": "large", "uid": "uid", "labels": {names.GATE: "held"}, "ownerReferences": [OWNER]}
    job = decode(Job, json.dumps({"metadata": own | metadata, "spec": {"suspend": True}, "status": status}).encode())
    assert len(msgspec.json.encode(job)) <= KEPT_BYTES
    assert (job.name, job.uid, job.cronjob_uid, job.at_gate, job.read_only) == ("large", "uid", "owner", True, "")


def test_a_lease_that_was_trimmed_is_not_written_back():
    lease = decode(Lease, json.dumps({"metadata": {"annotations": {"note": "x" * 100_000}}}).encode())
    assert lease.read_only == "it is larger than 32 KiB"


def test_nesting_that_python_cannot_follow_is_skipped():
    deep = b'{"a":[' * 5000 + b"]}" * 5000
    assert decode(Job, b'{"other":%b,"metadata":{"name":"deep"}}' % deep).name == "deep"


def test_only_what_is_too_deep_is_cut_and_brackets_in_text_do_not_count():
    text = json.dumps(['[{\\"' * 500]).encode()
    assert shallow(text) == text
    assert shallow(b"[" * (DEEPEST + 2) + b'"]"' + b"]" * (DEEPEST + 2)) == b"[" * DEEPEST + b"null" + b"]" * DEEPEST


def test_a_backfill_keeps_its_slots_and_none_of_its_annotations():
    slots = [{"slot": "2026-12-24T18:00:00Z", "state": "Succeeded"}] * 1000
    spec = {"cronJob": "job", "from": "2026-12-24T18:00:00Z", "to": "2026-12-24T18:00:00Z", "reason": "outage"}
    status = {"phase": "Running", "message": "", "slots": slots}
    body = {"metadata": {"annotations": {"note": "x" * 250_000}}, "spec": spec, "status": status}
    backfill = decode(RunBackfill, json.dumps(body).encode())
    assert (len(backfill.status.slots), backfill.metadata.annotations) == (1000, {})
