"""A robot's outline and motors."""
