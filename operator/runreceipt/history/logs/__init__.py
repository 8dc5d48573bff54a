"""The last lines of containers that failed or were stopped."""
