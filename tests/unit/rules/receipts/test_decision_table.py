import itertools
from pathlib import Path

import pytest

from runreceipt.model import crds
from runreceipt.model.receipt import Reason
from runreceipt.model.settings import Work
from runreceipt.rules.receipts.decision_table import COSTS, RULES, Findings, decide

ROOT = Path(__file__).parents[4]
PUBLISH, MAINTENANCE = {"work": Work.PUBLISH}, {"work": Work.MAINTENANCE}


@pytest.mark.parametrize(
    ("found", "cost", "rule", "action", "must_reread"),
    [
        ({"on_time": True, "has_run": True}, "None", "nothing-owed", "None", False),
        ({"has_run": True}, "DelayOnly", "nothing-owed", "None", False),
        ({}, "DelayOnly", "work-delayed", "RetryLater", False),
        ({"live_lock_refused": True}, "DelayOnly", "work-delayed", "RetryLater", False),
        ({"live_lock_refused": True, **MAINTENANCE}, "None", "harmless-contention", "LeaveLock", False),
        ({"excused": True, "window_missed": True, **PUBLISH}, "None", "nothing-owed", "None", False),
        ({"window_missed": True}, "DelayOnly", "work-delayed", "RetryLater", False),
        (
            {"window_missed": True, "on_time": True, **PUBLISH},
            "MissedPublishWindow",
            "missed-window",
            "Escalate",
            False,
        ),
        (
            {"window_missed": True, "dirty_skip": True, **PUBLISH},
            "MissedPublishWindow",
            "missed-window",
            "Escalate",
            True,
        ),
        ({"dirty_skip": True, "interrupted": True}, "DelayOnly", "dirty-skip", "RebuildState", True),
        ({"interrupted": True, **MAINTENANCE}, "None", "interrupted-work", "RebuildState", True),
        ({"mutated_before_lock": True, "excused": True}, "DuplicateRisk", "duplicate-risk", "Escalate", True),
        ({"left_doubt": True, "window_missed": True, **PUBLISH}, "DuplicateRisk", "duplicate-risk", "Escalate", True),
        ({"blind_takeover": True, **MAINTENANCE}, "DuplicateRisk", "duplicate-risk", "Escalate", True),
        ({"invalid_setting": True, "left_doubt": True}, "DuplicateRisk", "invalid-setting", "Escalate", True),
        ({"cannot_start": True, "keeps_failing": True}, "DelayOnly", "cannot-start", "Escalate", False),
        (
            {"cannot_start": True, "window_missed": True, **PUBLISH},
            "MissedPublishWindow",
            "missed-window",
            "Escalate",
            False,
        ),
        ({"keeps_failing": True, "interrupted": True}, "DelayOnly", "keeps-failing", "Escalate", True),
        ({"keeps_failing": True, **MAINTENANCE}, "None", "keeps-failing", "Escalate", False),
        ({"stopped_early": True, "has_run": True}, "DelayOnly", "interrupted-work", "RebuildState", True),
        ({"stale_lock_kept": True, "invalid_setting": True}, "DelayOnly", "stale-lock-kept", "Escalate", False),
        ({"stale_lock_kept": True, "dirty_skip": True, **MAINTENANCE}, "None", "stale-lock-kept", "Escalate", True),
    ],
)
def test_the_first_match_wins(found, cost, rule, action, must_reread):
    decision = decide(Findings(**found))
    assert (decision.cost.cost, decision.rule.rule, decision.rule.action) == (cost, rule, action)
    assert decision.must_reread is must_reread


def test_every_row_can_decide():
    pairs = itertools.combinations_with_replacement(Findings._fields[1:], 2)
    decisions = [decide(Findings(work, **dict.fromkeys(pair, True))) for pair in pairs for work in Work]
    assert {decision.cost for decision in decisions} == set(COSTS)
    assert {decision.rule for decision in decisions} == set(RULES)


def test_the_manual_prints_the_table_and_every_reason():
    page = (ROOT / "docs/reference/decision-table.md").read_text()
    assert "\n".join(f"| `{row.cost}` | {row.when} |" for row in COSTS) in page
    assert "\n".join(f"| `{row.rule}` | {row.when} | `{row.action}` |" for row in RULES) in page
    page = (ROOT / "docs/reference/runreceipt.md").read_text()
    assert [reason for reason in Reason if f"`{reason}`" not in page] == []


def test_the_crds_are_generated_from_the_model():
    assert {path.name: path.read_text() for path in (ROOT / "crds").glob("*.yaml")} == crds.files()
