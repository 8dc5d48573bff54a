"""The operator's answers to a sidecar's requests."""
