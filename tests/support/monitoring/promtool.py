"""The alert rules, put through `promtool test rules`."""

import os
import shutil

import pytest
import yaml

from devtools.cluster import chart, tools
from devtools.cluster.shell import run

RULES = chart.CHART / "monitoring" / "alerts.yaml"
DASHBOARD = chart.CHART / "monitoring" / "dashboard.json"
# `trouble` repeats the alert's name. Any other label must be expected.
FIRING = 'count without (alertstate, trouble) (ALERTS{alertstate="firing"})'


def require(*packages):
    wanted = {package: tools.TEST_PACKAGES[package] for package in packages}
    if tools.is_root():
        tools.ensure_debian(wanted)
    elif missing := [package for package, program in wanted.items() if not shutil.which(program)]:
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)(f"needs {', '.join(missing)}, and installing needs root")


def selector(labels):
    return "{" + ", ".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


def alert(name, severity, **labels):
    return {"alertname": f"RunReceipt{name}", "severity": severity, **labels}


def check(directory, series, changes, minutes, rules=RULES, query=FIRING):
    """`series` has a value a minute, in promtool's notation. `changes` says which alerts fire from which minute on.

    Every minute is checked, so an alert that is early, late, repeated or interrupted fails the test.
    """
    __tracebackhide__ = True
    require("prometheus")
    assert max(changes, default=0) < minutes, "the series end before the last expectation"
    firing, expectations = [], []
    for minute in range(minutes):
        firing = changes.get(minute, firing)
        samples = [{"labels": selector(labels), "value": 1} for labels in firing]
        expectations.append({"expr": query, "eval_time": f"{minute}m", "exp_samples": samples})
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": expectations}
    file = directory / "test.yaml"
    file.write_text(yaml.dump({"rule_files": [str(rules)], "tests": [test]}, Dumper=yaml.CSafeDumper))
    result = run("promtool", "test", "rules", file, check=False)
    assert result.returncode == 0, "\n".join(filter(str.strip, (result.stdout + result.stderr).splitlines()))[:3000]
