"""What the tests of the metrics, the alerts, the dashboard and their manual share."""
