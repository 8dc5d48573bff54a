"""The chart holds real copies of the CRDs, because Flux drops symbolic links."""

import subprocess
import sys
from pathlib import Path

from runreceipt.model import crds

CHART = Path(__file__).parents[3] / "charts" / "runreceipt"


def contents(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_the_chart_has_no_symbolic_link():
    assert [path for path in CHART.rglob("*") if path.is_symlink()] == []


def test_the_charts_crds_are_those_of_the_model():
    assert contents(CHART / "definitions") == crds.files(), "run `python -m runreceipt.model.crds crds`"


def test_one_command_writes_both_copies(tmp_path):
    copies = [tmp_path / "crds", tmp_path / "charts" / "runreceipt" / "definitions"]
    for directory in copies:
        directory.mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "runreceipt.model.crds", "crds"], cwd=tmp_path, check=True)
    assert [contents(directory) for directory in copies] == [crds.files()] * 2
