"""Support for the tests of the workload's side: the sidecar, the `receipt` command and the Python client."""
