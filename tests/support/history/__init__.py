"""Helpers for the tests of the history service."""
