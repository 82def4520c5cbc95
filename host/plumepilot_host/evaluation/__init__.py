"""Paired trials, and their figures."""
