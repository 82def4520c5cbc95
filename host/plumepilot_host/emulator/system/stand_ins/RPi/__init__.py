"""Stands in for the package of RPi.GPIO."""
