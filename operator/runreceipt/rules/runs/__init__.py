"""One run: its Job, its pods, what it reported and what it is told."""
