"""What the chart renders for platforms that the tests cannot run."""

import yaml

from devtools.cluster import chart
from tests.support.monitoring import promtool


def rendered(kind, values=None):
    return [document for document in chart.render(values) if document["kind"].endswith(kind)]


def test_aks_is_told_to_leave_every_webhook_alone():
    configurations = rendered("WebhookConfiguration", {"history": {"enabled": True}})
    assert len(configurations) >= 4
    for configuration in configurations:
        assert configuration["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true"


def test_on_the_hosts_network_the_ports_can_move_and_a_rollout_needs_no_spare_node():
    (deployment,) = rendered("Deployment", {"hostNetwork": True, "ports": {"https": 10260, "metrics": 10261}})
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["hostNetwork"]
    assert {port["name"]: port["containerPort"] for port in container["ports"]} == {"https": 10260, "metrics": 10261}
    assert {"--port=10260", "--metrics-port=10261"} <= set(container["args"])
    assert deployment["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 1


def test_alerts_name_the_workloads_namespace_where_prometheus_overrides_its_label(tmp_path):
    values = {"monitoring": {"prometheusRule": {"enabled": True, "namespaceLabel": "exported_namespace"}}}
    (rule,) = rendered("PrometheusRule", values)
    text = yaml.safe_dump(rule["spec"], width=10_000)
    assert "$labels.exported_namespace" in text
    assert "$labels.namespace" not in text

    (tmp_path / "rules.yaml").write_text(text)
    stuck = [{"exported_namespace": namespace, "cronjob": "feed", "lock": "feed"} for namespace in ("news", "sport")]
    scraped = {"namespace": chart.NAMESPACE, "source": "Setting"}
    series = {"runreceipt_lock_stale" + promtool.selector(labels | scraped): "1x3" for labels in stuck}
    alerts = [promtool.alert("StaleLock", "critical", **labels) for labels in stuck]
    promtool.check(tmp_path, series, {1: alerts}, 3, tmp_path / "rules.yaml")
