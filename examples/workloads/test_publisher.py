import runpy
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from runreceipt_client import LockHeld


@pytest.fixture
def feed(monkeypatch):
    feed = Mock(**{"drafts.return_value": ["a", "b"], "post.return_value": "posted"})
    monkeypatch.setitem(sys.modules, "feed", feed)
    return feed


def publish():
    runpy.run_path(str(Path(__file__).with_name("publisher.py")))


def test_a_refused_lock_posts_nothing(runreceipt, feed):
    runreceipt.lock_held = True
    with pytest.raises(LockHeld):
        publish()
    assert runreceipt.skipped
    feed.post.assert_not_called()


def test_a_post_that_timed_out_is_checked_and_not_repeated(runreceipt, feed):
    feed.post.side_effect = [TimeoutError, "posted"]
    with pytest.raises(TimeoutError):
        publish()
    assert runreceipt.keys == {"a": "InDoubt"}

    runreceipt.next_run()
    feed.has.return_value = True
    publish()
    assert runreceipt.keys == {"a": "Committed", "b": "Committed"}
    assert feed.post.call_count == 2


def test_drafts_are_read_again_when_they_may_be_stale(runreceipt, feed):
    runreceipt.must_reread = True
    feed.drafts.side_effect = [["old"], ["new"]]
    publish()
    feed.post.assert_called_once_with("new")
