"""What a newer version stored survives a read and a write by this one."""

import copy
import json

import pytest
import yaml
from msgspec.structs import replace

from devtools.cluster.places import ROOT
from runreceipt.model import newer
from runreceipt.model.base import manifest
from runreceipt.model.lease import Record
from runreceipt.model.receipt import Attempt, LockState, Phase, RunReceipt
from runreceipt.rules.receipts.verdict import amend

RECEIPTS = [
    stored
    for stored in yaml.safe_load_all((ROOT / "tests/stored/v1alpha1.yaml").read_text())
    if stored["kind"] == "RunReceipt"
]


def read(stored):
    return newer.read_whole(RunReceipt, json.dumps(stored, sort_keys=True, separators=(",", ":")).encode())


def written(receipt):
    return json.loads(json.dumps(manifest(receipt)))


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(part)


def with_status(**fields):
    return RECEIPTS[0] | {"status": RECEIPTS[0]["status"] | fields}


@pytest.mark.parametrize("stored", RECEIPTS)
def test_nothing_more_is_kept_of_what_this_version_knows(stored):
    assert read(stored).metadata.newer is None
    assert read(with_status(summary="a < b & é")).metadata.newer is None


@pytest.mark.parametrize("original", RECEIPTS)
def test_an_unknown_field_survives_wherever_it_is(original):
    def places(stored):
        return [stored, *objects_in([stored["spec"], stored["status"]])]

    for at in range(len(places(original))):
        stored = copy.deepcopy(original)
        places(stored)[at]["later"] = {"list": [1]}
        receipt = amend(read(stored), summary="changed")
        stored["status"]["summary"] = "changed"
        assert written(receipt) == stored


def test_an_unknown_field_follows_its_list_item():
    receipt = read(with_status(attempts=[{"pod": pod, "later": pod} for pod in "abc"]))
    _, b, c = receipt.status.attempts
    receipt = amend(receipt, attempts=(b, replace(c, exit_code=1), Attempt(pod="d")))
    assert written(receipt)["status"]["attempts"] == [
        {"pod": "b", "later": "b"},
        {"pod": "c", "later": "c", "exitCode": 1},
        {"pod": "d"},
    ]


def test_a_field_that_is_removed_takes_its_unknown_parts_along():
    assert "lock" not in written(amend(read(with_status(lock={"name": "db", "later": 1})), lock=None))["status"]


def test_an_unknown_value_stays_until_this_version_has_another():
    stored = with_status(lock={"name": "db", "state": "Later"}, mutation="Later")
    receipt = read(stored)
    assert (receipt.read_only, receipt.status.lock.state, written(receipt)) == ("", None, stored)
    judged = amend(receipt, lock=replace(receipt.status.lock, state=LockState.LIVE))
    assert written(judged)["status"]["lock"] == {"name": "db", "state": "Live"}


def test_an_unknown_phase_is_open_until_its_run_has_finished():
    hold = {"name": "db", "lease": "a/b", "mode": "BeforeStart", "grantedAt": "2026-12-25T15:46:19Z"}
    stored = with_status(phase="Later", hold=hold)
    assert read(stored).final
    del stored["status"]["finishedAt"]
    receipt = read(stored)
    assert (receipt.status.phase, receipt.final, receipt.holds_lock) == (Phase.UNKNOWN, False, True)
    assert "status.phase is 'Later'" in receipt.read_only
    assert written(receipt) == stored


def test_a_record_keeps_its_unknown_fields_and_values():
    stored = {"verified": True, "later": 1, "displaced": {"state": "Later"}}
    record = replace(newer.read_text(Record, json.dumps(stored)), revoked=True)
    assert json.loads(newer.rewrite_text(json.dumps(stored), record)) == stored | {"revoked": True}


@pytest.mark.parametrize("text", ["", "[]", '{"verified": 3}', "[" * 100_000], ids=range(4))
def test_a_record_that_does_not_parse_is_replaced(text):
    assert newer.rewrite_text(text, Record(verified=True)) == '{"verified":true}'
