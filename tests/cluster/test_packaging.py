"""The project as others install it: outside the checkout, with only its declared dependencies."""

import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from devtools.cluster import chart, tools
from devtools.cluster.manifests import YEARLY
from devtools.cluster.places import ROOT
from devtools.cluster.shell import run
from devtools.cluster.stand_in import StandInKubelet

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PIP = (sys.executable, "-m", "pip")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_operator_writes_receipts(source, tmp_path, control_plane, cronjob, wait_for):
    offline = ("--no-index", f"--find-links={tools.wheelhouse()}")
    if source == "wheel":
        run(*PIP, "wheel", *offline, "--no-deps", f"--wheel-dir={tmp_path}", ROOT)
        (target,) = tmp_path.glob("runreceipt-*.whl")
    elif (ROOT / ".git").exists():
        target = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git repository")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    commands = tmp_path / "venv" / "bin"
    run(*PIP, f"--python={commands / 'python'}", "install", *offline, "--no-compile", target)

    script = """
import importlib.resources, runreceipt, runreceipt_client, runreceipt_sidecar
assert (importlib.resources.files(runreceipt_sidecar) / "receipt").is_file()
print(runreceipt.__file__, runreceipt_client.__file__, runreceipt_sidecar.__file__, sep="\\n")
"""
    places = run(commands / "python", "-c", script, cwd=tmp_path).stdout.splitlines()
    assert [place.startswith(str(tmp_path)) for place in places] == [True] * 3
    assert "explain" in run(commands / "kubectl-receipts", "--help", cwd=tmp_path).stdout

    plane = control_plane(install=False)
    plane.operator.install(program=commands / "runreceipt-operator").start()
    kube = plane.kube.new_namespace()
    kube.create(cronjob(schedule=YEARLY))
    kubelet = StandInKubelet(kube)
    kubelet.finish(kubelet.pod_of(kube.manual_job("job")["metadata"]["name"]), exit_code=3)
    receipt = wait_for(lambda: [r for r in kube.receipts() if r["status"]["phase"] == "Failed"][-1])
    assert receipt["status"]["attempts"][0]["exitCode"] == 3


def locked(name):
    lines = (ROOT / "requirements" / name).read_text().splitlines()
    pins = [Requirement(line.removesuffix("\\")) for line in lines if line[:1].isalnum()]
    return {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in pins}


@pytest.mark.parametrize(
    ("lock", "wanted"),
    [
        ("runtime.txt", PROJECT["project"]["dependencies"]),
        ("build.txt", PROJECT["build-system"]["requires"]),
        ("dev.txt", [entry for entry in PROJECT["dependency-groups"]["dev"] if isinstance(entry, str)]),
    ],
)
def test_the_locks_satisfy_the_project_and_agree(lock, wanted):
    pins = locked(lock)
    for requirement in map(Requirement, wanted):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert pins.items() <= locked("dev.txt").items()
    assert "://" not in (ROOT / "requirements" / lock).read_text()


def test_the_chart_has_the_projects_version():
    assert yaml.safe_load((chart.CHART / "Chart.yaml").read_text())["appVersion"] == PROJECT["project"]["version"]
