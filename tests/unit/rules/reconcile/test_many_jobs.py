"""One CronJob's pile of hung Jobs."""

import pytest

from devtools.simulation.timeline import Timeline
from runreceipt.model.receipt import MAX_OVERLAPS, RunReceipt


@pytest.mark.parametrize("hung", [15, 30])
def test_one_more_job_beside_many_hung_ones_rewrites_no_other_receipt(hung):
    story = Timeline()
    story.add("hangs", takes=86400, concurrency_policy="Allow")
    story.until(f"18:{hung - 1}:30")
    before = len(story.world.changes[RunReceipt])
    newest = story.until(f"18:{hung}:30").receipts()[-1]
    assert {receipt.name for receipt, _ in story.world.changes[RunReceipt][before:]} == {newest.name}
    assert (len(newest.status.overlapped_with), newest.status.overlaps_omitted) == (MAX_OVERLAPS, hung - MAX_OVERLAPS)
