"""A robot that searches for a source."""
