import os
from pathlib import Path

import pytest

from devtools.cluster.places import ROOT
from devtools.cluster.shell import unignore_signals_in_children
from devtools.cluster.tools import KUBERNETES


def pytest_addoption(parser: pytest.Parser) -> None:
    phases = ("unit", "shared", "disruptive")
    parser.addoption("--phase", action="append", choices=phases, help="run only this phase of ./dev test")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "since_kubernetes(version): uses a feature that older versions lack")
    unignore_signals_in_children()


def phase_of(item: pytest.Item) -> str:
    if item.get_closest_marker("disruptive"):
        return "disruptive"
    return "unit" if item.path.is_relative_to(ROOT / "tests" / "unit") else "shared"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if phases := config.getoption("phase"):
        items[:] = [item for item in items if phase_of(item) in phases]
    # The longest waits start first, so that the short tests fill the time beside them. A slow group is the longest.
    items.sort(key=lambda item: (not item.get_closest_marker("slow"), not item.get_closest_marker("xdist_group")))


def minor(version: str) -> int:
    return int(version.split(".")[1])


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker in item.iter_markers("since_kubernetes"):
        if minor(KUBERNETES) < minor(marker.args[0]):
            pytest.skip(f"needs Kubernetes {marker.args[0]}, and this is {KUBERNETES}")
    if item.get_closest_marker("pods") and os.geteuid() != 0:
        reason = "runs real pods, and the kubelet needs root"
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(f"CI may not skip this test: it {reason}", pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def shared_dir() -> Path:
    """Other people's files, which are kept beside the checkout and not in it."""
    directory = ROOT.parent / "shared"
    if not directory.is_dir():
        pytest.skip("needs the outside files in ../shared, which is absent")
    return directory
