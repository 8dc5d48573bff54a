"""The queries of the chart's Grafana dashboard."""

import json
import re

from tests.support.monitoring.promtool import DASHBOARD


def figures():
    """The query of each panel that shows one number, by its title."""
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return {panel["title"]: panel["targets"][0]["expr"] for panel in panels if panel["type"] == "stat"}


def queries():
    """Each panel's queries, then the selectors that fill its variables."""
    dashboard = json.loads(DASHBOARD.read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f"count by ({label}) ({selector}) unless on ({label}) vector(0)")  # drops an absent label
    return queries
