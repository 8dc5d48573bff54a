"""A throwaway real Kubernetes, shared by `./dev`, the tests, the fault suite and the benchmarks."""
