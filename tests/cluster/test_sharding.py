"""Two installs that split a cluster's namespaces by selector."""

from devtools.cluster.kube import ApiError
from devtools.cluster.manifests import YEARLY, policy
from devtools.cluster.operators import LocalOperator
from devtools.cluster.stand_in import StandInKubelet
from tests.support.runs import Run


def test_each_install_serves_its_own_namespaces_with_its_own_cluster_locks(control_plane, cronjob, wait_for):
    plane = control_plane(install=False)
    installs = {
        shard: LocalOperator(plane, shard, f"{shard}-system").install(
            {"namespaceSelector": {"matchLabels": {"shard": shard}}}
        )
        for shard in ("east", "west")
    }
    plane.kube.create(policy("ClusterRunPolicy", "everyone", clusterLocks=["warehouse"]))
    east, also_east, west, unserved = (
        plane.kube.new_namespace(shard, {"shard": shard}) for shard in ("east", "east", "west", "neither")
    )
    for install in installs.values():
        install.start()
    manifest = cronjob(schedule=YEARLY, guard=True, settings={"lock": "cluster/warehouse"})

    def start(kube):
        def admitted():
            try:
                return Run(kube, kube.apply(manifest)["metadata"]["name"])
            except ApiError:  # the API server has yet to learn the webhook's CA
                return None

        return wait_for(admitted)

    holders = {"east": start(east), "west": start(west)}
    for shard, holder in holders.items():
        holder.shows(phase="Running", hold__lease=f"{shard}-system/runreceipt-cluster-warehouse")
        assert len(wait_for(lambda holder=holder: holder.pod)["spec"]["initContainers"]) == 1
    waiter = start(also_east)
    waiter.shows(reason="LockHeld", lock__owner__namespace=east.namespace)
    ignored = start(unserved)
    assert "initContainers" not in wait_for(lambda: ignored.pod)["spec"]

    installs["west"].kill()
    StandInKubelet(east).finish(holders["east"].pod)
    waiter.shows(phase="Running")
    assert {s.labels["namespace"] for s in installs["east"].metrics().samples if "namespace" in s.labels} == {
        east.namespace,
        also_east.namespace,
    }
    assert unserved.receipts() == []

    unserved.patch("namespaces", unserved.namespace, {"metadata": {"labels": {"shard": "east"}}})
    ignored.shows(phase="Running")
