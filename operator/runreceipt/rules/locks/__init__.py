"""Taking a lock, judging it stale, and taking it over."""
