"""Who a caller is, and what Kubernetes lets them read."""
