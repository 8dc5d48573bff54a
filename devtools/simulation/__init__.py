"""A simulated cluster and clock, on which the pure rules run step by step."""
