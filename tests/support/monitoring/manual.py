"""The parts of the manual that tests run."""

import json
import re
import shlex

import yaml

from devtools.cluster.places import ROOT
from tests.support.manual import blocks
from tests.support.monitoring.promtool import DASHBOARD


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def commands(text):
    """Each kubectl command, as its arguments."""
    return [shlex.split(line) for line in re.findall(r"^ *\$ kubectl (.*)", text, re.MULTILINE)]


def yaml_blocks(name):
    return [yaml.safe_load(block) for block in blocks(f"docs/{name}.md", "yaml")]


def runbooks():
    """Each alert's section."""
    return dict(re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", page("runbooks"), re.MULTILINE | re.DOTALL))


def dashboard_figures():
    """The query of each panel that shows one number, by its title."""
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return {panel["title"]: panel["targets"][0]["expr"] for panel in panels if panel["type"] == "stat"}


def dashboard_queries():
    """Each panel's queries, then the selectors that fill its variables."""
    dashboard = json.loads(DASHBOARD.read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f"count by ({label}) ({selector}) unless on ({label}) vector(0)")  # drops an absent label
    return queries
