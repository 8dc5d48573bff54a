"""The tutorial's commands, in their order. Where the page tells its reader to wait, the test waits too."""

import re

import pytest

from devtools.cluster.shell import run
from tests.support import manual

PAGE = "docs/getting-started/tutorial.md"


@pytest.mark.pods
@pytest.mark.slow
def test_the_tutorial(kube, wait_for, tmp_path):
    [manifests] = manual.blocks(PAGE, "yaml")
    (tmp_path / "feed.yaml").write_text(manifests)
    env = manual.environment(kube, tmp_path)
    commands = manual.commands(PAGE)
    assert commands[:2] == ["./dev up", "./dev run bash"]  # the suite already runs inside such a cluster
    del commands[:2]

    def run_through(words):
        """Run the commands up to the next one that has these words, and return its output. Each must exit 0."""
        while True:
            command = commands.pop(0)
            output = run("bash", "-c", command, env=env, cwd=tmp_path).stdout
            if words in command:
                return output

    def status(cronjob):
        return kube.receipts(cronjob)[0]["status"]

    def outcome(cronjob):
        return status(cronjob)["phase"], status(cronjob)["reason"]

    run_through("create cronjob hello")
    wait_for(lambda: outcome("hello") == ("Succeeded", "Completed"), timeout=180)
    assert "Succeeded" in run_through("get rr")
    run_through("delete cronjob hello")

    run_through("create job publish-1")
    wait_for(lambda: outcome("publish-feed") == ("Waiting", "LockHeld"))
    locks = run_through("receipts locks")
    assert "rebuild-" in locks
    assert "publish-" in locks
    assert kube.pods_of("publish-1") == []

    wait_for(lambda: status("publish-feed")["nextAction"] == "Escalate")
    assert status("rebuild-index")["lock"]["staleReason"] == "TooOld"
    explanation = run_through("receipts explain")
    assert "rebuild-" in explanation
    assert "Escalate" in explanation

    run_through("wait job/publish-1")
    assert outcome("rebuild-index") == ("Displaced", "Released")
    wait_for(lambda: outcome("publish-feed") == ("Succeeded", "Completed"))
    assert "Displaced" in run_through("get rr")

    first = run_through("logs job/publish-1")
    assert re.search(r"posted at [\d:]+", first)[0] in run_through("logs job/publish-2")
    assert "Committed" in run_through("receipts effects")

    run_through("delete -f feed.yaml")
    assert commands == []
    assert outcome("hello") == ("Succeeded", "Completed")  # a receipt outlives its CronJob
