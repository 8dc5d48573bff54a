"""The operator's own certificate authority, and the TLS that it serves."""
