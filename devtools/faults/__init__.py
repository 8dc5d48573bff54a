"""The fault suite. docs/contributing/faults.md describes it."""
