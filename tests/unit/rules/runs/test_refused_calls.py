"""How a call that the sidecar refused gets from its reports into the receipt."""

import pytest

from devtools.simulation.timeline import Timeline, at
from runreceipt.model.sidecar_protocol import Report, ReportedRefusedCall
from runreceipt.rules.runs.merge_report import merged

NOW = at("18:01:00")


def report(sequence, refused_at=None, *, progress=True):
    refused = refused_at and ReportedRefusedCall(error="in-doubt", message="no", at=at(refused_at))
    return Report(sequence=sequence, progress_at=NOW if progress else None, refused_call=refused)


MALFORMED = report(1, "18:00:10", progress=False)


@pytest.mark.parametrize(
    ("reports", "blamed", "progressed"),
    [
        ([("a", MALFORMED)], "a", False),
        ([("a", MALFORMED), ("a", report(0, progress=False))], "a", False),
        ([("a", report(1, "18:00:10")), ("a", report(2))], None, True),
        ([("a", report(1, "18:00:10")), ("b", report(1))], "a", True),
        ([("a", report(1, "18:00:10")), ("b", report(1, "18:00:20"))], "b", True),
        ([("b", report(1, "18:00:20")), ("a", report(1, "18:00:10"))], "b", True),
    ],
)
def test_the_latest_refusal_stays_until_its_own_pod_takes_it_back(reports, blamed, progressed):
    story = Timeline()
    story.add("digest", "0 * * * *", takes=600, guard=True)
    [receipt] = story.until("18:01:00").receipts()
    for pod, sent in reports:
        receipt = merged(receipt, pod, sent, NOW)
    sidecar = receipt.status.sidecar
    assert (sidecar.refused_call and sidecar.refused_call.pod, sidecar.progress_at is not None) == (blamed, progressed)
