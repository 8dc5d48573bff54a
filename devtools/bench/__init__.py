"""The benchmarks of `./dev bench`. docs/reference/performance.md gives their method."""
