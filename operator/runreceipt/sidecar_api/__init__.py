"""The server that sidecars report to."""
