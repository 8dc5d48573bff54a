"""Removes each safety rule in turn from a copy of the source, and shows that a fast test notices."""
