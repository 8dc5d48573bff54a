"""Cron schedules, durations and resource quantities, read as Kubernetes reads them."""
