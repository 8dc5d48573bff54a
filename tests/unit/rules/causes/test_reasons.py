import re
from pathlib import Path

import pytest

from runreceipt.model.receipt import Cause
from runreceipt.rules.causes import checks, messages, reasons
from runreceipt.rules.receipts import verdict
from tests.support import manual


def table_of(stage):
    def line(row):
        meaning = row.meaning.format(pod="POD", container="NAME")
        command = f" Start with `kubectl {row.command}`." if row.command else ""
        return f"| `{row.reason}` | {meaning}. | {row.advice}{command} |"

    return "\n".join(line(row) for row in reasons.TABLE if row.stage == stage)


@pytest.mark.parametrize("stage", reasons.Stage)
def test_the_manual_prints_each_reason_with_its_advice(stage):
    assert table_of(stage) in manual.text("docs/reference/causes.md", stage.value)


def test_every_reason_in_the_table_is_one_that_a_check_gives():
    source = "".join(Path(module.__file__).read_text() for module in (checks, messages, verdict))
    assert set(reasons.BY_REASON) - set(re.findall(r'"(\w+)"', source)) == set()
    assert len(reasons.BY_REASON) == len(reasons.TABLE)


def test_a_reason_of_a_later_release_still_shows_its_words():
    assert reasons.describe(Cause(reason="New{x}", message="the {disk}\n is  odd")) == "Newx: the {disk} is odd"


@pytest.mark.parametrize("length", [0, 511, 512, 513, 5000])
def test_a_long_message_keeps_its_start_and_its_end(length):
    text = "start".ljust(length - 3, "x") + "end"
    clipped = messages.clip(text)
    assert len(clipped) == min(len(text), 512)
    assert clipped.startswith("start") and clipped.endswith("end")
