"""The history service's alerts, under promtool."""

import pytest

from runreceipt.history.store import retention
from tests.support.monitoring import promtool
from tests.support.monitoring.promtool import alert

GIB = 2**30


def check(tmp_path, changes, enabled="1x40", **gauges):
    series = {'runreceipt_leader{install="a"}': "1x40", 'runreceipt_history_enabled{install="a"}': enabled}
    for name, values in gauges.items():
        destination = ', destination="ops"' if name == "delivery_failing" else ""
        series[f'runreceipt_history_{name}{{install="a"{destination}}}'] = values
    promtool.check(tmp_path, series, changes, 30)


def firing(name, **labels):
    return [alert(f"History{name}", "warning", install="a", **labels)]


def test_an_install_without_history_raises_nothing(tmp_path):
    check(tmp_path, {}, enabled="0x40")


@pytest.mark.parametrize("healthy", ["1x1 0x17 1x20", "1x1 stale _x17 1x20"], ids=["unhealthy", "not scraped"])
def test_a_service_that_is_down_raises_one_alert_though_it_also_lags(tmp_path, healthy):
    check(tmp_path, {7: firing("Down"), 20: []}, healthy=healthy, lag_seconds="0+60x19 0x20")


def test_lag(tmp_path):
    check(tmp_path, {12: firing("Lagging"), 20: []}, healthy="1x40", lag_seconds="0+60x19 0x20")


@pytest.mark.parametrize("capacity", [GIB, 100 * GIB])
def test_the_disk_alerts_at_the_limit_at_which_doctor_warns(tmp_path, capacity):
    limit = retention.warn_below(capacity)
    free = f"{limit + 10}x1 {limit - 10}x17 {capacity}x20"
    check(tmp_path, {17: firing("DiskLow"), 20: []}, healthy="1x40", free_bytes=free, capacity_bytes=f"{capacity}x40")


def test_failing_deliveries(tmp_path):
    changes = {17: firing("DeliveryFailing", destination="ops"), 20: []}
    check(tmp_path, changes, healthy="1x40", delivery_failing="0x1 1x17 0x20")
