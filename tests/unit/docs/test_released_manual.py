"""What the manual of 0.1.0 showed, and what its alerts link to, still works. Add to these lists, and never remove."""

import logging
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from devtools.cluster.places import ROOT
from runreceipt.cli import arguments
from runreceipt.controllers import audit_log
from tests.support import manual

COMMANDS = Path(__file__).with_name("released_commands.txt").read_text().splitlines()
RUNBOOK_URLS = [
    "docs/runbooks.md#runreceiptstalelock",
    "docs/runbooks.md#runreceiptmissedpublishwindow",
    "docs/runbooks.md#runreceiptduplicaterisk",
    "docs/runbooks.md#runreceipteffectindoubt",
    "docs/runbooks.md#runreceiptsuccessoverdue",
    "docs/runbooks.md#runreceiptrepeatedtakeovers",
    "docs/runbooks.md#runreceiptoperatordown",
    "docs/runbooks.md#runreceiptoperatorfailing",
    "docs/runbooks.md#runreceiptcertificateexpiring",
]


@pytest.mark.parametrize("url", RUNBOOK_URLS)
def test_a_released_runbook_url_leads_to_commands(url):
    page, anchor = url.split("#")
    [heading] = [heading for heading in manual.sections(page) if heading.lower() == anchor]
    assert manual.commands(page, heading)


def test_the_chart_links_to_the_same_page_by_default():
    values = yaml.safe_load((ROOT / "charts/runreceipt/values.yaml").read_text())
    assert values["monitoring"]["prometheusRule"]["runbookUrl"] == "docs/runbooks.md"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_released_plugin_command_is_still_accepted(command):
    words = shlex.split(command)[2:]
    assert arguments.parse(words)[0].module == (words[0] if words else "overview")


def test_the_crds_are_written_by_the_released_command(tmp_path):
    subprocess.run([sys.executable, "-m", "runreceipt.model.crds", tmp_path], check=True)
    kinds = {yaml.safe_load(path.read_text())["spec"]["names"]["kind"] for path in tmp_path.iterdir()}
    assert kinds >= {"RunReceipt", "SideEffect", "RunAction", "RunPolicy", "ClusterRunPolicy"}


def test_the_audit_log_keeps_its_logger():
    assert logging.getLogger("runreceipt.audit") in vars(audit_log).values()
