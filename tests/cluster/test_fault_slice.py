"""A short, seeded slice of `./dev faults`, and its control."""

import pytest

from devtools.cluster.environment import throwaway
from devtools.faults import suite, verdict

pytestmark = [pytest.mark.pods, pytest.mark.slow]

KINDS = ("kill-both-replicas", "answer-429", "evict-pod", "delete-held-lease", "kill-sidecar")
# A time, which only `./dev faults` on a quiet machine can judge.
UNJUDGED = "Slowest new leader"


def figures(environment, kinds, *, guard):
    goal = verdict.Goal(runs=16, faults=len(kinds), kinds=kinds)
    evidence = suite.run(environment.plane, environment.operator, goal, seed=1, locks=3, seconds=480, guard=guard)
    return [figure for figure in verdict.figures(evidence, goal) if figure.name != UNJUDGED]


def test_the_guard_holds_under_faults():
    with throwaway() as environment:
        environment.up()
        with environment.entered():
            found = figures(environment, KINDS, guard=True)
    assert verdict.passed(found), verdict.table(found)


def test_the_same_verdict_fails_with_the_guard_off(environment):
    found = figures(environment, ["evict-pod"], guard=False)
    assert {figure.name for figure in found if not figure.met} == {"Overlaps", "Repeated posts"}, verdict.table(found)
