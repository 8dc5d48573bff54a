"""The commands of docs/how-to/investigate.md, in their order, on the trouble that they are written for."""

import csv
import subprocess
from datetime import timedelta

import pytest

from devtools.cluster.manifests import YEARLY
from tests.support import manual


@pytest.mark.pods
@pytest.mark.slow
def test_the_manuals_commands(kube, cronjob, wait_for, tmp_path):
    guarded = {"schedule": YEARLY, "guard": True}
    kube.create(cronjob("rebuild-index", "sleep 900", settings={"lock": "feed", "stale-after": "5s"}, **guarded))
    kube.create(cronjob("publish-feed", settings={"lock": "feed", "on-locked": "Skip", "work": "Publish"}, **guarded))
    kube.create(cronjob("post", "$RUNRECEIPT_BIN once post/d-17 -- false", settings={"queue": "posts"}, **guarded))
    kube.manual_job("rebuild-index")
    kube.manual_job("post")
    wait_for(lambda: (held := kube.receipts("rebuild-index")[0]["status"])["startedAt"] and held["lock"]["staleReason"])
    kube.start_latest_slot("publish-feed", timedelta(days=367))
    wait_for(lambda: kube.receipts("publish-feed")[0]["status"]["phase"] == "Skipped")
    wait_for(lambda: kube.receipts("post")[0]["status"]["phase"] == "Failed")

    env = manual.environment(kube, tmp_path)
    said = ""
    for command in manual.commands("docs/how-to/investigate.md"):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        said += done.stdout

    for words in ("Stale:TooOld", "lock feed is free", "InDoubt", "is acknowledged by admin", "No check failed"):
        assert words in said
    assert "rebuild-index" in (tmp_path / "timeline.html").read_text()
    exported = csv.DictReader((tmp_path / "receipts.csv").read_text().splitlines())
    assert [row["phase"] for row in exported] == ["Failed", "Skipped", "Displaced"]
    assert [effect["status"]["state"] for effect in kube.list("sideeffects")] == ["Committed"]
    wait_for(lambda: [r["status"]["phase"] for r in kube.receipts("publish-feed")] == ["Skipped", "Succeeded"])
