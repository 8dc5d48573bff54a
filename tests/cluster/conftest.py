"""Fixtures for tests against a real API server. docs/contributing/development.md describes them."""

import re
from contextlib import ExitStack, suppress

import pytest

from devtools.cluster import manifests, waiting
from devtools.cluster.component import components
from devtools.cluster.control_plane import ControlPlane
from devtools.cluster.environment import Environment
from devtools.cluster.kube import ApiError, NotFound
from devtools.cluster.operators import LocalOperator
from devtools.cluster.places import locked, state_dir
from tests.support import diagnosis
from tests.support.world import World

DIAGNOSES = pytest.StashKey[list]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when != "teardown":
        for title, diagnose in (d for node in item.listchain() for d in node.stash.get(DIAGNOSES, ())):
            try:
                report.sections.append((title, diagnose()))
            except (ApiError, OSError) as error:
                report.sections.append((title, f"cannot be read: {error}"))
    return report


@pytest.fixture(scope="session")
def environment():
    """The shared cluster: `.plane` has its components, and `.operator` its operator."""
    environment = Environment()
    if not environment.is_entered:
        pytest.fail("needs the shared cluster: use ./dev test, or ./dev up and then ./dev run pytest", pytrace=False)
    return environment


@pytest.fixture
def new_namespace(request, environment):
    """Makes a namespace of the shared cluster, with the given labels, and returns a client within it."""
    made = []

    def make(labels=None):
        prefix = re.sub("[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))[:24].strip("-")
        kube = environment.plane.kube.new_namespace(prefix or "test", labels)
        made.append(kube)
        diagnose = (f"namespace {kube.namespace}", lambda: diagnosis.describe(kube, environment.operator.log()))
        request.node.stash.setdefault(DIAGNOSES, []).append(diagnose)
        return kube

    yield make
    for kube in made:
        with suppress(NotFound):
            kube.delete("namespaces", kube.namespace)


@pytest.fixture
def kube(new_namespace):
    """An administrator's client for the shared cluster, within this test's own namespace."""
    return new_namespace()


@pytest.fixture
def namespace(kube):
    return kube.namespace


@pytest.fixture(scope="session")
def operator_metrics(environment):
    return environment.operator.metrics


@pytest.fixture(scope="session")
def wait_for():
    return waiting.wait_for


@pytest.fixture(scope="session")
def cronjob():
    return manifests.cronjob


@pytest.fixture
def world(environment):
    with World() as world:
        yield world


@pytest.fixture
def cluster_policy(kube):
    """Creates a ClusterRunPolicy over these clients' namespaces, and waits until the operator has counted it."""
    made = []

    def make(*clients, **spec):
        named = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": [c.namespace for c in clients]}
        made.append(name := f"{kube.namespace}-{len(made)}")
        kube.create(manifests.policy("ClusterRunPolicy", name, namespaceSelector={"matchExpressions": [named]}, **spec))
        waiting.wait_for(lambda: kube.get("clusterrunpolicies", name)["status"])
        return name

    yield make
    for name in made:
        with suppress(NotFound):
            kube.delete("clusterrunpolicies", name)


class PrivatePlane(ControlPlane):
    """A control plane of one test's own, with the CRDs, and an operator that is installed but not started."""

    def __init__(self):
        super().__init__()
        self.operator = LocalOperator(self)

    def describe(self):
        logs = [c.log() for c in components(self.directory) if not c.name.startswith(("etcd", "kube-"))]
        used = {job["metadata"]["namespace"] for job in self.kube.list("cronjobs", "")}
        parts = [diagnosis.describe(self.kube.within(namespace), "") for namespace in sorted(used)[:3]]
        return "\n".join([*parts, *(log[-6000:] for log in logs)])


def _private_planes(node):
    with ExitStack() as stack:

        def start(*, values=None, operator_flags=(), install=True, **options):
            plane = stack.enter_context(PrivatePlane())
            # One at a time: a start takes a whole core, and several at once would starve the tests that are running.
            with locked(state_dir() / "starting.lock"):
                plane.up(**options)
            node.stash.setdefault(DIAGNOSES, []).append(("private control plane", plane.describe))
            if install:
                plane.operator.install(values, flags=operator_flags)
            return plane

        yield start


@pytest.fixture
def control_plane(request):
    """Starts a private control plane. Takes `values`, `operator_flags`, `install`, and the options of `up`."""
    yield from _private_planes(request.node)


@pytest.fixture(scope="module")
def module_control_plane(request):
    """The same, for a module's fixture. Mark the module with an `xdist_group`, or each worker starts its own."""
    yield from _private_planes(request.node)
