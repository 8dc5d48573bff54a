import time

import pytest

from devtools import demo


@pytest.mark.pods
@pytest.mark.slow
def test_each_example_earns_the_receipt_that_it_promises(kube):
    told = demo.watch(kube, demo.STORIES, since=time.monotonic())
    status = {story.example: receipt["status"] for story, receipt in told.items()}
    assert status["normal-run"]["nextAction"] == "None"
    assert status["cannot-start"]["cause"]["reason"] == "MissingSecret"
    assert "db-login" in status["cannot-start"]["summary"]
    assert status["clean-skip"]["nextAction"] == "RetryLater"
    assert status["stale-lock"]["nextAction"] == "Escalate"
    assert status["dirty-skip"]["reads"] == [{"kind": "draft", "ids": ["d-17", "d-18"]}]
    assert status["dirty-skip"]["mustReread"]
    assert status["takeover"]["tookOverFrom"]["cronJob"] == "refresh-cache"
