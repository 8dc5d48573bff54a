"""What is risky about a set of CronJobs, each finding with its severity and its fix."""

from runreceipt.rules.audit.checks import CHECKS, Check, Finding, Severity
from runreceipt.rules.audit.configuration import is_certain
from runreceipt.rules.audit.inventory import Inventory
from runreceipt.rules.audit.run import findings

__all__ = ["CHECKS", "Check", "Finding", "Inventory", "Severity", "findings", "is_certain"]
