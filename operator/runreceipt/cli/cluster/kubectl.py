"""Moved to runreceipt.cli.kubectl."""

from runreceipt.cli.kubectl import KubectlError as KubectlError
