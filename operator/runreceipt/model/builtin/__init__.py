"""The parts of Kubernetes' own kinds that runreceipt reads. Every other field is skipped while decoding."""
